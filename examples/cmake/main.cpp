// Trains on a ratings file, saves the model, and prints the first user's best items.

#include <halfstep/halfstep.hpp>
#include <halfstep/tables.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw halfstep::InputError("usage: recommender RATINGS MODEL");
  const std::vector<std::filesystem::path> files{argv[1]};

  halfstep::Context context;
  const halfstep::Model model = halfstep::train(context, halfstep::read_interactions(files),
                                                {.feedback = halfstep::Feedback::kImplicit, .factors = 32});
  halfstep::save_model(model, argv[2]);

  const halfstep::Lists lists = halfstep::recommend(context, model, std::vector{0}, {.top = 5});
  for (const halfstep::ScoredItem& scored : lists[0])
    std::cout << model.items.ids[scored.item] << ' ' << scored.score << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
