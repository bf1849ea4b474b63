#include "tests/support/reference.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace halfstep::test {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

bool is_implicit(const TrainOptions& options) { return options.feedback == Feedback::kImplicit; }

double confidence_of(double value, const TrainOptions& options) {
  if (!is_implicit(options)) return 1;
  const double alpha = options.alpha.value();
  switch (options.confidence) {
    case Confidence::kLog: return 1 + alpha * std::log2(1 + std::abs(value));
    case Confidence::kLinear: return 1 + alpha * std::abs(value);
    case Confidence::kBinary: return 1 + alpha;
    case Confidence::kRaw: return alpha * std::abs(value);
  }
  return NAN;
}

double ridge_of(const std::vector<Entry>& row, Index columns, const TrainOptions& options) {
  const auto count = static_cast<double>(row.size());
  double weight = 0;
  for (const Entry& entry : row) weight += confidence_of(entry.value, options);
  const std::array scales{weight, count, weight + (is_implicit(options) ? columns - count : 0), 1.0};
  return options.regularization.value() * scales.at(static_cast<std::size_t>(options.ridge));
}

std::vector<std::vector<Entry>> by_user(const Interactions& data) {
  std::vector<std::vector<Entry>> rows(data.users.size());
  for (const Entry& entry : data.entries) rows[entry.user].push_back(entry);
  return rows;
}

/// Murty's method: it moves one unknown at a time between the free ones and those at 0, until none is wrong.
Vector solve_nonnegative(const Matrix& a, const Vector& b, int bounded) {
  for (std::vector<bool> free(b.size(), true);;) {
    std::vector<int> own;
    for (int i = 0; i < b.size(); ++i) {
      if (free[i]) own.push_back(i);
    }
    Vector x = Vector::Zero(b.size());
    if (!own.empty()) x(own) = Vector(Matrix(a(own, own)).llt().solve(Vector(b(own))));
    const Vector slope = a * x - b;
    int wrong = 0;
    while (wrong < bounded && (free[wrong] ? x[wrong] : slope[wrong]) >= 0) ++wrong;
    if (wrong == bounded) return x;
    free[wrong] = !free[wrong];
  }
}

double penalty(const Interactions& data, const Side& side, const TrainOptions& options) {
  double sum = 0;
  Offset row = 0;
  for (const std::vector<Entry>& entries : by_user(data)) {
    double size = options.bias ? std::pow(side.bias[row], 2) / options.rating_scale.value_or(1) : 0;
    for (int i = 0; i < options.factors; ++i) size += std::pow(side.factors[row * options.factors + i], 2);
    sum += ridge_of(entries, data.items.size(), options) * size;
    ++row;
  }
  return sum;
}

}  // namespace

ExactRows solve_users_exactly(const Interactions& data, const Side& items, const TrainOptions& options) {
  const int size = options.factors + (options.bias ? 1 : 0);
  Matrix all = Matrix::Ones(size, items.ids.size());
  all.topRows(options.factors) =
      Eigen::MatrixXf::Map(items.factors.data(), options.factors, items.ids.size()).cast<double>();
  const Matrix shared =
      is_implicit(options) ? Matrix(all * all.transpose()) : Matrix(Matrix::Zero(size, size));
  double mean = 0;
  for (const Entry& entry : data.entries) mean += entry.value / static_cast<double>(data.entries.size());

  ExactRows exact;
  for (const std::vector<Entry>& row : by_user(data)) {
    Matrix y(size, row.size());
    Matrix weighted(size, row.size());
    Vector b = Vector::Zero(size);
    for (Offset i = 0; i < std::ssize(row); ++i) {
      const double c = confidence_of(row[i].value, options);
      const double rating = options.bias ? row[i].value - mean - items.bias[row[i].item] : row[i].value;
      const double wanted = is_implicit(options) ? static_cast<double>(row[i].value > 0) : rating;
      y.col(i) = all.col(row[i].item);
      weighted.col(i) = (is_implicit(options) ? c - 1 : 1) * y.col(i);
      b += c * wanted * y.col(i);
      exact.loss += c * wanted * wanted;
    }
    Matrix a = shared + weighted * y.transpose();
    Vector ridges = Vector::Constant(size, ridge_of(row, items.ids.size(), options));
    if (options.bias) ridges[size - 1] /= options.rating_scale.value_or(1);
    a.diagonal() += ridges;
    const Vector x = row.empty()           ? b
                     : options.nonnegative ? solve_nonnegative(a, b, options.factors)
                                           : Vector(a.llt().solve(b));
    exact.loss -= b.dot(x);
    exact.rows.emplace_back(x.begin(), x.end());
  }
  return exact;
}

double exact_loss(const Interactions& data, const Model& model) {
  const TrainOptions& options = model.options;
  double loss = penalty(data, model.users, options) + penalty(transposed(data), model.items, options);
  for (Index user = 0; is_implicit(options) && user < data.users.size(); ++user) {
    for (Index item = 0; item < data.items.size(); ++item) loss += std::pow(model.score(user, item), 2);
  }
  for (const auto& [user, item, value] : data.entries) {
    const double score = model.score(user, item);
    loss += is_implicit(options)
                ? confidence_of(value, options) * std::pow((value > 0 ? 1 : 0) - score, 2) - score * score
                : std::pow(value - score, 2);
  }
  return loss;
}

Interactions transposed(Interactions data) {
  std::swap(data.users, data.items);
  for (Entry& entry : data.entries) std::swap(entry.user, entry.item);
  return data;
}

}  // namespace halfstep::test
