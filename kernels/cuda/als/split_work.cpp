#include "kernels/cuda/als/split_work.hpp"

#include <ranges>

namespace halfstep::cuda {
namespace {

/// Short pieces span few columns, so those that run together share their part of the table.
constexpr Offset kPieceEntries = 256;
/// One block adds up a row's pieces, so those of the very longest rows are longer.
constexpr Offset kMostPieces = 1024;
constexpr double kMostScratchBytes = 0x1p31;
/// Asking whether all rows have finished makes the host wait.
constexpr int kStepsBetweenAsking = 8;

/// Gives the wave its arrays, and returns the place of one more number.
int* lay_out(ScratchLayout& scratch, int stride, bool biased, Wave& wave) {
  const Index pieces = wave.pieces_end - wave.pieces_begin;
  const auto rows_of = [&](Index count) {
    return Rows{scratch.take<float>(Offset{count} * stride), count, stride, stride};
  };
  wave.sums[kScaledRows] = rows_of(pieces);
  wave.sums[kRightSide] = rows_of(pieces);
  wave.sums[kPlainRows] = rows_of(biased ? pieces : 0);
  wave.scalars = scratch.take<Quad<float>>(pieces);
  wave.r = rows_of(wave.rows.size());
  wave.p = rows_of(wave.rows.size());
  wave.s = rows_of(biased ? wave.rows.size() : 0);
  wave.progress = scratch.take<RowProgress>(wave.rows.size());
  return scratch.take<int>(1);
}

double bytes_of(Wave wave, int factors) {
  return static_cast<double>(ScratchLayout::measure(
      [&](ScratchLayout& scratch) { lay_out(scratch, stride_for(factors), true, wave); }));
}

}  // namespace

double SplitWork::scratch_bytes(double entries, double rows, int factors) {
  // As much as the rows' own arrays take, which is what a batch's plan leaves it.
  const double own = entries * (sizeof(Index) + sizeof(float)) + rows * stride_for(factors) * sizeof(float);
  return std::max(std::min(own, kMostScratchBytes),
                  bytes_of({.rows = {0, 1}, .pieces_end = kMostPieces}, factors));
}

double SplitWork::plan_bytes(double entries) {
  return entries / kPieceEntries * (2 * sizeof(Piece) + sizeof(Index));
}

SplitWork::SplitWork(CudaBackend& gpu, std::span<const Offset> offsets, Index rows, int factors) : gpu_(gpu) {
  const Index long_rows = std::min(rows, longer_than(offsets, kPieceEntries));
  const std::vector<Index> first_piece = number_pieces(offsets, long_rows, [](Offset length) {
    return std::min(ceil_div(length, kPieceEntries), kMostPieces);
  });
  const auto wave_of = [&](RowRange own) {
    Wave wave{own, long_rows, first_piece.data()};
    wave.pieces_begin = wave.first_piece_of(own.begin);
    wave.pieces_end = wave.first_piece_of(own.end);
    return wave;
  };

  const double room = scratch_bytes(static_cast<double>(offsets.back() - offsets.front()),
                                    static_cast<double>(offsets.size() - 1), factors);
  Array<Piece> turns;
  for (Index begin = 0; begin < rows; begin = waves_.back().rows.end) {
    const auto fits = [&](Index last) { return bytes_of(wave_of({begin, last + 1}), factors) <= room; };
    const auto rest = std::views::iota(begin, rows);
    const Index end = begin + static_cast<Index>(std::ranges::partition_point(rest, fits) - rest.begin());
    waves_.push_back(wave_of({begin, end}));
    const Array<Piece> own = pieces_by_column(first_piece, {begin, std::min(end, long_rows)});
    turns.insert(turns.end(), own.begin(), own.end());
  }

  first_piece_ = Buffer<Index>(gpu, first_piece);
  turns_ = Buffer<Piece>(gpu, turns);
  for (Wave& wave : waves_) {
    wave.first_piece = first_piece_.data();
    wave.turns = turns_.data();
  }
}

void SplitWork::solve(const RowProblem& problem) {
  for (Wave wave : waves_) {
    int* unfinished = nullptr;
    gpu_.lay_out_scratch([&](ScratchLayout& scratch) {
      unfinished = lay_out(scratch, problem.solved.stride, problem.biased(), wave);
    });
    solve(problem, wave, unfinished);
  }
}

void SplitWork::solve(const RowProblem& problem, const Wave& wave, int* unfinished) {
  take_pass(Pass::kStart, problem, wave, gpu_.queue());
  take_step(Pass::kStart, problem, wave, nullptr, gpu_.queue());
  int goes_on = 1;
  for (int step = 0; step < problem.cg.steps && goes_on != 0; ++step) {
    const Pass pass = pass_before(step, problem.cg);
    const bool asks = (step + 1) % kStepsBetweenAsking == 0 && step + 1 < problem.cg.steps;
    if (asks) gpu_.zero(unfinished, sizeof(int));
    take_pass(pass, problem, wave, gpu_.queue());
    take_step(pass, problem, wave, asks ? unfinished : nullptr, gpu_.queue());
    if (asks) gpu_.download(&goes_on, unfinished, sizeof(int));
  }
}

}  // namespace halfstep::cuda
