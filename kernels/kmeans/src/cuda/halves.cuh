// Points and centres in half precision, and the error bound on a comparison of two centres.
//
// They are first centred and scaled, so that their offset from the origin costs no precision. A centre's
// *score* for a point is ½|c|² - x·c, which is lowest for the nearest.
#pragma once
#include "problem.cuh"

// A fragment is what a warp gives the tensor cores of 8 centres and 32 columns. PARTS and TILES,
// from the prelude, say how many of those make a slice of the columns, and a chunk of the centres.
constexpr unsigned SLICE = 32 * PARTS, CHUNK = 8 * TILES;
// The score of the padding in the last chunk.
constexpr float NEVER = 1e37f;

// Rounds values to halves, and adds up the squares of those and of their errors.
struct Rounding {
    float norm = 0, error = 0;

    template <class T>
    unsigned short operator()(T value) {
        unsigned short half;
        float back;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(float(value)));
        asm("cvt.f32.f16 %0, %1;" : "=f"(back) : "h"(half));
        float lost = value - back;
        norm = fmaf(back, back, norm);
        error = fmaf(lost, lost, error);
        return half;
    }

    // Eight columns from `first` on. `value` gives each.
    template <class F>
    uint4 eight(unsigned first, unsigned columns, F value) {
        unsigned words[4] = {};
#pragma unroll
        for (unsigned at = 0; at < 8; ++at)
            if (first + at < columns) words[at / 2] |= unsigned((*this)(value(first + at))) << (at % 2 * 16);
        return {words[0], words[1], words[2], words[3]};
    }

    // The squared norm of what `threads` neighbours rounded, and a bound on its rounding error.
    float2 total(unsigned threads) {
        for (unsigned apart = 1; apart < threads; apart *= 2) {
            norm += __shfl_xor_sync(ALL, norm, apart);
            error += __shfl_xor_sync(ALL, error, apart);
        }
        // Centring has rounded too.
        return {norm, 1.02f * sqrtf(error) + 0x1p-23f * sqrtf(norm) + 1e-15f};
    }
};

// A quad has a point.
extern "C" __global__ void round_points(Table table) {
    size_t place = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / 4;
    unsigned point = min(place, size_t(table.rows - 1));
    const float* values = row(table, point);
    auto value = [&](unsigned at) {
        return (__ldg(values + at) - __ldg(table.offsets + at)) * table.half_scale;
    };
    Rounding rounding;
    for (unsigned at = lane() % 4; at < table.width / 8; at += 4) {
        uint4 eight = rounding.eight(8 * at, table.columns, value);
        if (place == point) table.halves[size_t(point) * (table.width / 8) + at] = eight;
    }
    float2 total = rounding.total(4);
    if (place == point && lane() % 4 == 0) table.norms[point] = total;
}

// Lays the negated centres out as fragments: by chunk, part, tile and lane. A warp has a centre, or padding.
extern "C" __global__ void round_centres(Table table, Model model) {
    unsigned cluster = blockIdx.x, columns = cluster < model.clusters ? table.columns : 0;
    const double* centre = model.centres + size_t(cluster) * table.columns;
    auto value = [&](unsigned at) { return (table.offsets[at] - centre[at]) * table.half_scale; };
    uint4* chunk = (uint4*)model.rounded + size_t(cluster / CHUNK) * CHUNK * (table.width / 8);
    Rounding rounding;
    for (unsigned at = lane(); at < table.width / 8; at += 32)
        chunk[(at / 4 * CHUNK + cluster % CHUNK) * 4 + at % 4] = rounding.eight(8 * at, columns, value);
    float2 total = rounding.total(32);
    if (lane() > 0) return;
    model.norms[cluster] = columns > 0 ? 0.5f * total.x : NEVER;
    atomicMax(model.extremes, __float_as_uint(1.01f * sqrtf(total.x)));
    atomicMax(model.extremes + 1, __float_as_uint(total.y));
}

// The highest score that the truly nearest centre can have been given, if `label` got the lowest.
//
// With δ for what rounding added, a score is off by δc·(c - x) - δx·c, to first order. So the gap between two
// scores is off by at most 2 |δc| |c - x| + |δx| |c₁ - c₂|, and by the tensor cores' own error. Only centres
// as near as `label` matter, which bounds each of those lengths.
inline float score_limit(const Table& table, const Model& model, unsigned point, unsigned label,
                         float least) {
    // Each product of 16 columns is cut off at 23 bits or more, and the index takes a score's last 5.
    float noise = table.width * 0x1p-23f + 0x1p-17f, underflow = table.width * 0x1p-24f;
    float widest = __uint_as_float(model.extremes[0]), max_moved = __uint_as_float(model.extremes[1]);
    auto moved = [&](float norm) { return fminf(max_moved, 0x1.1p-11f * norm + underflow); };

    float2 own = table.norms[point];
    float x = sqrtf(own.x), c = sqrtf(2 * model.norms[label]);
    float apart = sqrtf(fmaxf(own.x + 2 * least, 0) + 2 * noise * (x + c) * (x + c)) + own.y + moved(c);
    float rival = fminf(widest, 1.01f * (x + own.y + apart) + underflow);
    apart += moved(rival);
    float error = apart * moved(rival) + own.y * fminf(rival, apart) + noise * rival * (x + 0.5f * rival);
    return least + 2.05f * error + 1e-30f;
}
