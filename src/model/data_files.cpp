#include "model/data_files.hpp"

#include "comm/collectives.hpp"
#include "model/model_part.hpp"

namespace halfstep {

DataFiles::DataFiles(Communicator& ranks, const Model& part)
    : offsets_(offsets_in_whole(ranks, part.seen_offsets)) {
  const Offset users = sum_values(ranks, part.users.ids.size());
  const std::span items = std::as_bytes(std::span(part.items.ids.lines()));
  files_ = {array_file<Index>("seen_items.npy", part.seen_items, {part.data.entries}),
            array_file<Offset>("seen_offsets.npy", offsets_, {users + 1}),
            {"user_ids.txt", "", std::as_bytes(std::span(part.users.ids.lines()))},
            {"item_ids.txt", "", items.first(ranks.rank() == 0 ? items.size() : 0)}};
}

HeadStart::HeadStart(Communicator& ranks, const Model& part, const std::filesystem::path& folder)
    : data_(ranks, part), writer_(std::in_place, ranks, folder, IfExists::kRefuse, Holds::kModel) {
  writer_->write_behind(data_.files());
}

void HeadStart::hand_over(FolderWriter& writer, const OnProgress& on_progress) {
  if (writer_) writer.take_over(*writer_, on_progress);
  writer_.reset();
}

}  // namespace halfstep
