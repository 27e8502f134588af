// A generator as a C++ project would have it. Its schedule is for HVX, and prefetches its input.
#include "Halide.h"

using namespace Halide;

class Edges : public Generator<Edges> {
public:
    GeneratorParam<int> rows_ahead{"rows_ahead", 2};
    Input<Buffer<uint8_t, 2>> src{"src"};
    Input<uint8_t> threshold{"threshold"};
    Output<Buffer<uint8_t, 2>> edges{"edges"};

    void generate() {
        padded(x, y) = BoundaryConditions::repeat_edge(src)(x, y);
        Expr across = absd(padded(x - 1, y), padded(x + 1, y));
        Expr down = absd(padded(x, y - 1), padded(x, y + 1));
        edges(x, y) = saturating_sub(saturating_add(across, down), threshold);
    }

    void schedule() {
        const int lanes = natural_vector_size<uint8_t>();
        Var yi{"yi"};
        edges.split(y, y, yi, 4).vectorize(x, lanes).prefetch(src, y, y, rows_ahead).parallel(y);
        padded.compute_at(edges, y).align_storage(x, lanes).vectorize(x, lanes, TailStrategy::RoundUp);
    }

private:
    Var x{"x"}, y{"y"};
    Func padded{"padded"};
};

HALIDE_REGISTER_GENERATOR(Edges, edges)
