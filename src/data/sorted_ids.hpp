#pragma once

#include <cstdint>
#include <string_view>

#include "data/id_table.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// The ids of a table in the order of Ids::precedes, and the code of each.
struct SortedIds {
  Ids ids;
  Array<IdCode> codes;
};

/// Each drains the table. A table of negative integers holds their magnitudes.
SortedIds sort_integers(IdTable<std::uint64_t>& table, bool negative);
SortedIds sort_texts(IdTable<std::string_view>& table);

}  // namespace halfstep
