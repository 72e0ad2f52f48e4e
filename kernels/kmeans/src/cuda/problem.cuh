// Every kernel's arguments, and the distance that defines the right answer.
#pragma once

#include "warp.cuh"

using warp::ALL;
typedef unsigned long long Count;

// What one pass has counted.
struct Tally {
    unsigned moved, ambiguous;
};

// A point that the tensor cores left ambiguous, and the score that its centre cannot exceed.
struct Ambiguous {
    unsigned point;
    float limit;
};

// `problem.rs` has the same two structs.
struct Table {
    const float* values;
    // Each column's fixed-point scale for the table of sums.
    const float* scales;
    // A value less its column's offset, times `half_scale`, is rounded to a half.
    const float* offsets;
    // Those halves in rows of `width`; and each row's squared norm, and how far rounding moved it.
    uint4* halves;
    float2* norms;
    Ambiguous* ambiguous;
    unsigned rows, columns, width;
    float fraction, half_scale;
};

struct Model {
    double* centres;
    // The centres in the search's layout, and the norm of each that it needs.
    void* rounded;
    float* norms;
    // The bits of the maximum norm of a rounded centre, and of the maximum rounding error of one.
    unsigned* extremes;
    // Each point's label as the table of sums has it, and as the search has just found it.
    unsigned *labels, *found;
    // Several copies of the table of sums: the wholes of each cluster and then its size, and the fractions.
    Count *wholes, *fractions;
    Tally* tally;
    unsigned clusters, copies;
};

inline unsigned lane() { return threadIdx.x % 32; }

inline const float* row(const Table& table, unsigned point) {
    return table.values + size_t(point) * table.columns;
}

inline double square(double x) { return x * x; }

// The four threads of a quad share the columns, and each gets the answer. The whole warp calls it.
inline double squared_distance(const float* point, const double* centre, unsigned columns) {
    double sum = 0;
    if (columns % 4 == 0) {
#pragma unroll 4
        for (unsigned at = 4 * (lane() % 4); at < columns; at += 16) {
            float4 x = *(const float4*)(point + at);
            double2 a = *(const double2*)(centre + at), b = *(const double2*)(centre + at + 2);
            sum += (square(x.x - a.x) + square(x.y - a.y)) + (square(x.z - b.x) + square(x.w - b.y));
        }
    } else {
#pragma unroll 4
        for (unsigned at = lane() % 4; at < columns; at += 4) sum += square(point[at] - centre[at]);
    }
    sum += __shfl_xor_sync(ALL, sum, 1);
    return sum + __shfl_xor_sync(ALL, sum, 2);
}

// The two smallest of the numbers added.
struct TwoSmallest {
    float least = 3.4e38f, next = 3.4e38f;

    void add(float x) {
        next = fminf(next, fmaxf(least, x));
        least = fminf(least, x);
    }
};
