#include "comm/agreement.hpp"

#include <map>
#include <sstream>

#include "base/fail.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// Ranks of different versions must be able to read this, so it may never change.
std::string packed(const std::string& sender, std::span<const Term> terms) {
  std::string text = sender + '\0';
  for (const auto& [key, label, value] : terms)
    text += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', key, label, value);
  return text;
}

void compare(std::span<const Term> own, const std::string& own_name, const std::string& of_first) {
  std::istringstream text(of_first);
  const auto next = [&](std::string& part) { return static_cast<bool>(std::getline(text, part, '\0')); };
  std::string first_name;
  next(first_name);
  const auto differ = [&](const std::string& label, const std::string& here, const std::string& there) {
    refuse("the ranks differ in {}: {} has {}, and {} has {}", label, own_name, here, first_name, there);
  };

  std::map<std::string_view, const Term*> unmatched;
  for (const Term& term : own) unmatched[term.key] = &term;
  for (Term first; next(first.key) && next(first.label) && next(first.value);) {
    const auto match = unmatched.extract(first.key);
    if (match.empty()) differ(first.label, "none", first.value);
    if (match.mapped()->value != first.value)
      differ(match.mapped()->label, match.mapped()->value, first.value);
  }
  for (const auto& [key, term] : unmatched) differ(term->label, term->value, "none");
}

}  // namespace

void agree_on_terms(Communicator& ranks, std::span<const Term> terms) {
  const std::string name = rank_and_host(ranks);
  const std::string of_first = broadcast_text(ranks, ranks.rank() == 0 ? packed(name, terms) : "", 0);
  collectively(ranks, [&] {
    if (ranks.rank() > 0) compare(terms, name, of_first);
  });
}

}  // namespace halfstep
