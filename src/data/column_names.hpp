#pragma once

// What the name of a column says of it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "halfstep/interactions.hpp"

namespace halfstep {

class ColumnName {
 public:
  enum class Of : std::uint8_t { kUser, kItem };

  explicit ColumnName(std::string_view name);

  /// "User ID" and RecBole's "user_id:token" both give "userid".
  [[nodiscard]] const std::string& plain() const { return plain_; }

  /// 2 for a name such as "user_id", 1 for "user", and 0 for any other.
  [[nodiscard]] int id_rank(Of side) const;
  /// Such as "customer_email" or "product_code".
  [[nodiscard]] bool identifies(Of side) const;
  /// Either of those, or "id".
  [[nodiscard]] bool may_name_ids(Of side) const {
    return id_rank(side) > 0 || identifies(side) || plain_ == "id";
  }
  /// Such as "customer_name", which several may share.
  [[nodiscard]] bool labels(Of side) const;
  /// One that pandas, R or a database wrote.
  [[nodiscard]] bool is_row_number() const;
  /// Such as "review_id": it tells rows apart, and neither users nor items.
  [[nodiscard]] bool is_record_id() const;

  /// kNone unless it is a usual name of ratings or counts.
  [[nodiscard]] ValueKind values() const;
  /// A price, an amount or a code: numbers that do not say how much a user likes an item.
  [[nodiscard]] bool is_price_or_code() const;
  [[nodiscard]] bool is_time() const;
  /// Such as "order_date" or "play_time", of which only the cells tell.
  [[nodiscard]] bool may_be_time() const;
  /// 2 for a name such as "event_type", 1 for "event", and 0 for any other.
  [[nodiscard]] int event_rank() const;

 private:
  /// Whether it is a usual name of the side, and then one of `endings`.
  [[nodiscard]] bool extends(Of side, std::string_view endings) const;

  std::string plain_;
  /// In lower case: "unitPrice_EUR" has three.
  std::vector<std::string> words_;
};

}  // namespace halfstep
