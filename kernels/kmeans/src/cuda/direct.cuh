// The search for few columns, or with no tensor cores, fused with the update. A thread has a point.
// The centres pass through shared memory in tiles, and the sums for a group of them stay in registers.
#pragma once
#include "cluster_sums.cuh"

// Rounds the centres, with each column of a group together. A warp has a centre, or padding.
extern "C" __global__ void round_centres(Table table, Model model) {
    unsigned cluster = blockIdx.x;
    float* group = (float*)model.rounded + size_t(cluster / GROUP) * table.columns * GROUP;
    double norm = 0;
    for (unsigned column = lane(); column < table.columns; column += 32) {
        double value =
            cluster < model.clusters ? model.centres[size_t(cluster) * table.columns + column] : 3e38;
        group[column * GROUP + cluster % GROUP] = value;
        norm += square(value);
    }
    norm = warp::sum(norm);
    if (lane() == 0) model.norms[cluster] = sqrt(norm);
}

// The bounds are those of `cpu/screen.rs`.
inline bool is_sure(TwoSmallest smallest, float norm, unsigned columns) {
    constexpr float EPSILON = 0x1p-23f;
    float share = (columns + 8) * EPSILON, moved = 2 * EPSILON * norm + 1e-19f;
    return sqrtf(smallest.least) * (1 + share) + moved < sqrtf(smallest.next) * (1 - share) - moved;
}

// The first of the nearest centres to one point. The quads of a warp share the centres.
inline unsigned nearest(const Table& table, const Model& model, unsigned point) {
    double least = 1e300;
    unsigned label = 0;
    for (unsigned first = 0; first < model.clusters; first += 8) {
        unsigned cluster = min(first + lane() / 4, model.clusters - 1);
        const double* centre = model.centres + size_t(cluster) * table.columns;
        double distance = squared_distance(row(table, point), centre, table.columns);
        if (distance < least) least = distance, label = cluster;
    }
    for (unsigned apart = 4; apart < 32; apart *= 2) {
        double other = __shfl_xor_sync(ALL, least, apart);
        unsigned its = __shfl_xor_sync(ALL, label, apart);
        if (other < least || (other == least && its < label)) least = other, label = its;
    }
    return label;
}

extern "C" __global__ __launch_bounds__(THREADS) void assign(Table table, Model model, unsigned first,
                                                             unsigned end) {
    // Each line of a tile is one column of one group.
    __shared__ float4 tile[THREADS][GROUP / 4];
    unsigned place = first + blockIdx.x * THREADS + threadIdx.x, point = min(place, end - 1);
    unsigned lines = (model.clusters + GROUP - 1) / GROUP * table.columns;
    unsigned column = 0, cluster = 0, label = 0;
    float sums[GROUP] = {};
    TwoSmallest smallest;
    for (unsigned start = 0; start < lines; start += THREADS) {
        unsigned count = min(THREADS, lines - start);
        __syncthreads();
        for (unsigned at = threadIdx.x; at < count * GROUP / 4; at += THREADS)
            tile[at / 4][at % 4] = ((const float4*)model.rounded)[size_t(start) * GROUP / 4 + at];
        __syncthreads();
        for (unsigned line = 0; line < count; ++line) {
            float x = __ldg(row(table, point) + column);
#pragma unroll
            for (unsigned at = 0; at < GROUP; ++at) {
                float apart = x - ((const float*)tile[line])[at];
                sums[at] = fmaf(apart, apart, sums[at]);
            }
            if (++column < table.columns) continue;
            column = 0;
#pragma unroll
            for (float& sum : sums) {
                if (sum < smallest.least) label = cluster;
                smallest.add(sum);
                sum = 0, ++cluster;
            }
        }
    }
    bool is_ambiguous = !is_sure(smallest, model.norms[label], table.columns);
    for (unsigned ambiguous = __ballot_sync(ALL, is_ambiguous); ambiguous; ambiguous &= ambiguous - 1) {
        unsigned owner = __ffs(ambiguous) - 1, found = nearest(table, model, __shfl_sync(ALL, point, owner));
        if (lane() == owner) label = found;
    }
    relabel(table, model, point, place < end ? label : UNLABELLED);
}
