// The search on tensor cores, in three kernels. `screen` scores every centre for every point, and labels
// those with a clear winner. `settle` scores the rest again, and measures exactly each centre that could have
// won. `update_sums` updates the table of sums.
//
// In the first two, a warp has 32 points, and each quad has 4 of those: in registers, if they fit a slice.
// The centres pass through shared memory, double-buffered by slice.
#pragma once
#include "cluster_sums.cuh"
#include "halves.cuh"

constexpr unsigned STAGE = PARTS * TILES * 32;

// For each point of a quad, this thread's two centres of each tile.
typedef float Scores[4][2 * TILES];

inline unsigned cluster_of(unsigned chunk, unsigned index, unsigned thread) {
    return chunk * CHUNK + index / 2 * 8 + thread % 4 * 2 + index % 2;
}

// Adds the products of 16 columns of two points a quad with a tile of centres.
inline void multiply(float* one, float* other, uint2 first, uint2 second, uint2 centres) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(one[0]), "+f"(one[1]), "+f"(other[0]), "+f"(other[1])
        : "r"(first.x), "r"(second.x), "r"(first.y), "r"(second.y), "r"(centres.x), "r"(centres.y));
}

inline void start_copy(uint4* stage, const uint4* from) {
#pragma unroll
    for (unsigned at = 0; at < STAGE; at += TENSOR_THREADS) {
        unsigned to = __cvta_generic_to_shared(stage + at + threadIdx.x);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(to), "l"(from + at + threadIdx.x)
                     : "memory");
    }
}

inline void finish_copies() {
    asm volatile("cp.async.wait_all;" : : : "memory");
    __syncthreads();
}

// Calls `take` with the scores of each chunk. Each thread of the block supplies a `point`.
template <class F>
void score(const Table& table, const Model& model, unsigned point, F take) {
    __shared__ uint4 stages[2][STAGE];
    unsigned slices = IS_SLICED ? table.width / SLICE : 1, chunks = (model.clusters + CHUNK - 1) / CHUNK;
    const uint4 *rows[4], *centres = (const uint4*)model.rounded;
    uint4 points[4][PARTS];
    auto load = [&](unsigned slice) {
#pragma unroll
        for (unsigned at = 0; at < 4 * PARTS; ++at)
            points[at / PARTS][at % PARTS] = __ldg(rows[at / PARTS] + (slice * PARTS + at % PARTS) * 4);
    };
#pragma unroll
    for (unsigned at = 0; at < 4; ++at)
        rows[at] = table.halves + size_t(__shfl_sync(ALL, point, at, 4)) * (table.width / 8) + lane() % 4;
    start_copy(stages[0], centres);
    if (!IS_SLICED) load(0);

    for (unsigned chunk = 0, step = 0; chunk < chunks; ++chunk) {
        Scores scores;
#pragma unroll
        for (unsigned tile = 0; tile < TILES; ++tile) {
            float2 norms = __ldg((const float2*)(model.norms + cluster_of(chunk, 2 * tile, lane())));
#pragma unroll
            for (auto& own : scores) own[2 * tile] = norms.x, own[2 * tile + 1] = norms.y;
        }
        for (unsigned slice = 0; slice < slices; ++slice, ++step) {
            if (IS_SLICED) load(slice);
            finish_copies();
            if (step + 1 < chunks * slices) start_copy(stages[~step & 1], centres + size_t(step + 1) * STAGE);
#pragma unroll
            for (unsigned at = 0; at < PARTS * TILES; ++at) {
                uint4 c = stages[step & 1][at * 32 + lane()];
#pragma unroll
                for (unsigned pair = 0; pair < 4; pair += 2) {
                    float *one = scores[pair] + at % TILES * 2, *other = scores[pair + 1] + at % TILES * 2;
                    uint4 a = points[pair][at / TILES], b = points[pair + 1][at / TILES];
                    multiply(one, other, {a.x, a.y}, {b.x, b.y}, {c.x, c.y});
                    multiply(one, other, {a.z, a.w}, {b.z, b.w}, {c.z, c.w});
                }
            }
        }
        take(chunk, scores);
    }
}

extern "C" __global__ __launch_bounds__(TENSOR_THREADS) void screen(Table table, Model model, unsigned first,
                                                                    unsigned end) {
    unsigned place = first + blockIdx.x * TENSOR_THREADS + threadIdx.x, point = min(place, end - 1);
    // A score carries its index in its low bits, so that the minimum gives the argmin too.
    constexpr unsigned INDEX = 2 * TILES - 1;
    TwoSmallest smallest[4];
    unsigned chunks[4] = {};
    score(table, model, point, [&](unsigned chunk, Scores& scores) {
#pragma unroll
        for (unsigned at = 0; at < 4; ++at) {
            float before = smallest[at].least;
#pragma unroll
            for (unsigned index = 0; index <= INDEX; ++index)
                smallest[at].add(__uint_as_float((__float_as_uint(scores[at][index]) & ~INDEX) | index));
            if (smallest[at].least < before) chunks[at] = chunk;
        }
    });

    TwoSmallest own;
    unsigned label = 0;
#pragma unroll
    for (unsigned at = 0; at < 4; ++at) {
        TwoSmallest all = smallest[at];
        unsigned best = cluster_of(chunks[at], __float_as_uint(all.least) & INDEX, lane());
#pragma unroll
        for (unsigned apart = 1; apart < 4; apart *= 2) {
            float least = __shfl_xor_sync(ALL, all.least, apart),
                  next = __shfl_xor_sync(ALL, all.next, apart);
            unsigned its = __shfl_xor_sync(ALL, best, apart);
            if (least < all.least) best = its;
            all.add(least);
            all.next = fminf(all.next, next);
        }
        if (at == lane() % 4) own = all, label = best;
    }
    float limit = score_limit(table, model, point, label, own.least);
    if (place >= end) return;
    model.found[point] = label;
    if (own.next <= limit) table.ambiguous[atomicAdd(&model.tally->ambiguous, 1)] = {point, limit};
}

// Measures the candidates of one chunk, of which each thread has a bit for each of its `scores`. The
// quads take one each at a time. A thread keeps the `least` distance and the `label` of its own point.
inline void measure(const Table& table, const Model& model, unsigned point, unsigned chunk,
                    unsigned (&bits)[4], double& least, unsigned& label) {
    while (unsigned busy = __ballot_sync(ALL, bits[0] | bits[1] | bits[2] | bits[3])) {
        unsigned ours = busy >> (lane() & ~3) & 15, speaker = __ffs(ours | 8) - 1, offer = 0;
        bool has_offered = lane() % 4 != speaker;
#pragma unroll
        for (unsigned at = 0; at < 4; ++at) {
            if (has_offered || !bits[at]) continue;
            offer = 4 * cluster_of(chunk, __ffs(bits[at]) - 1, lane()) + at;
            bits[at] &= bits[at] - 1;
            has_offered = true;
        }
        offer = __shfl_sync(ALL, offer, speaker, 4);
        unsigned owner = offer % 4, cluster = offer / 4;
        const float* values = row(table, __shfl_sync(ALL, point, owner, 4));
        const double* centre = model.centres + size_t(cluster) * table.columns;
        double distance = squared_distance(values, centre, ours ? table.columns : 0);
        bool is_better = distance < least || (distance == least && cluster < label);
        if (ours && lane() % 4 == owner && is_better) least = distance, label = cluster;
    }
}

extern "C" __global__ __launch_bounds__(TENSOR_THREADS) void settle(Table table, Model model) {
    unsigned count = model.tally->ambiguous;
    for (unsigned first = blockIdx.x * TENSOR_THREADS; first < count; first += gridDim.x * TENSOR_THREADS) {
        bool is_real = first + threadIdx.x < count;
        Ambiguous entry = is_real ? table.ambiguous[first + threadIdx.x] : Ambiguous{0, -NEVER};
        double least = 1e300;
        unsigned label = 0;
        __syncthreads();
        score(table, model, entry.point, [&](unsigned chunk, Scores& scores) {
            unsigned bits[4] = {};
#pragma unroll
            for (unsigned at = 0; at < 4; ++at) {
                float limit = __shfl_sync(ALL, entry.limit, at, 4);
#pragma unroll
                for (unsigned index = 0; index < 2 * TILES; ++index)
                    if (scores[at][index] <= limit) bits[at] |= 1u << index;
            }
            measure(table, model, entry.point, chunk, bits, least, label);
        });
        if (is_real) model.found[entry.point] = label;
    }
}

// A thread has a point.
extern "C" __global__ void update_sums(Table table, Model model, unsigned first, unsigned end) {
    unsigned point = first + blockIdx.x * blockDim.x + threadIdx.x;
    relabel(table, model, point, point < end ? model.found[point] : UNLABELLED);
}
