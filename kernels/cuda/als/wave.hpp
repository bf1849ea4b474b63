#pragma once

#include "kernels/common/als/split_cg.hpp"
#include "kernels/cuda/als/pieces.hpp"

namespace halfstep::cuda {

/// Rows that go through the passes and steps of split_cg.hpp together. What it points to is on the GPU.
struct Wave {
  RowRange rows;
  /// The long rows come first, and have the pieces of number_pieces(). Each other row is one piece.
  Index long_rows;
  const Index* first_piece;
  /// The numbers of the wave's first piece, and of the one after its last.
  Index pieces_begin;
  Index pieces_end;
  /// For the numbers of long rows' pieces: the piece that runs in that turn.
  const Piece* turns;

  /// These have a row for each of the wave's pieces.
  Rows sums[kRowSums];
  Quad<float>* scalars;
  /// And these for each of its rows.
  Rows r, p, s;
  RowProgress* progress;

  [[nodiscard]] HALFSTEP_SHARED Index first_piece_of(Index row) const {
    return row < long_rows ? first_piece[row] : first_piece[long_rows] + (row - long_rows);
  }

  [[nodiscard]] HALFSTEP_SHARED Piece piece_in_turn(Index turn) const {
    const Index long_pieces = first_piece[long_rows];
    return turn < long_pieces ? turns[turn] : Piece{long_rows + (turn - long_pieces), 0};
  }
};

/// split/passes.cu: a warp a piece.
void take_pass(Pass pass, const RowProblem& problem, const Wave& wave, cudaStream_t stream);

/// split/steps.cu: a block a row. Unless `unfinished` is null, it becomes 1 if any row needs another step.
void take_step(Pass pass, const RowProblem& problem, const Wave& wave, int* unfinished, cudaStream_t stream);

}  // namespace halfstep::cuda
