// Tables of side features, and their going with rows.

#include <nanobind/stl/shared_ptr.h>

#include "keywords.hpp"

namespace halfstep::python {
namespace {

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Each column is its name, its offsets, its words and its numbers.
std::shared_ptr<Catalogue> catalogue_of(const nb::list& given, const std::string& side,
                                        const nb::str& id_column) {
  std::vector<TableColumn> columns;
  for (const nb::handle column : given) {
    const auto offsets = nb::cast<Vector<Offset>>(column[1]);
    const auto numbers = nb::cast<Vector<float>>(column[3]);
    columns.push_back({to_bytes(nb::str(column[0])),
                       {offsets.data(), offsets.data() + offsets.size()},
                       bytes_of(nb::cast<Names>(column[2])),
                       {numbers.data(), numbers.data() + numbers.size()}});
  }
  const std::string name = to_bytes(id_column);
  return released([&] { return std::make_shared<Catalogue>(Catalogue::of(std::move(columns), side, name)); });
}

/// `data` is Interactions or a Source.
void attach(nb::handle data, const std::shared_ptr<Catalogue>& users, const std::shared_ptr<Catalogue>& items,
            const Names& columns) {
  Catalogues& own = nb::isinstance<Source>(data) ? nb::cast<Source&>(data).catalogues
                                                 : nb::cast<Interactions&>(data).catalogues;
  own = {users, items, bytes_of(columns)};
}

}  // namespace

void bind_features(nb::module_& module) {
  nb::class_<Catalogue>(module, "Catalogue").def_static("of", catalogue_of);
  module.def("attach_features", attach, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace halfstep::python
