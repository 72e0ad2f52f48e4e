// The phases of a round, a kernel for each. A thread has one signal or one unit, except in `find`.
//
// The host launches a whole stretch without waiting. Once a round leaves no state unsuited, the
// kernels of the later ones return at once.

#include "rules.cuh"
#include "signals.cuh"

constexpr u32 NONE = ~0u, LANES = 32;

// What a round did. The first tally stands for the time before the stretch.
struct Tally {
    u32 units, unsuited, wins, splits;
};

struct Stretch {
    Signals signals;
    Unit* units;
    float4* places;  // The units' places again, packed for `find`.
    Win* wins;       // For each signal.
    u32* firsts;     // For each unit: the first signal that it won, and the first that claimed it.
    u32* claims;
    u32* splitters;  // The signals that may split, in any order.
    Tally* tallies;
    u64 first;
    Rules rules;
    u32 width, room;

    bool has_ended_before(u32 round) const { return tallies[round - 1].unsuited == 0; }
    bool counts(u32 signal) const { return firsts[wins[signal].nearest[0]] == signal; }
};

inline u32 thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The nearest three so far. Each is offered once, and on a tie the lower index first.
struct NearestThree {
    float distances[3] = {3e38f, 3e38f, 3e38f};
    u32 indices[3] = {};

    void offer(float distance, u32 index) {
        if (distance >= distances[2]) return;
        for (int rank = 2; rank >= 0; --rank) {
            if (rank > 0 && distance < distances[rank - 1]) {
                distances[rank] = distances[rank - 1], indices[rank] = indices[rank - 1];
            } else if (distance < distances[rank]) {
                distances[rank] = distance, indices[rank] = index;
            }
        }
    }
};

// It also resets the units' scratch for the round.
extern "C" __global__ void sample(Stretch it, u32 round) {
    if (it.has_ended_before(round)) return;
    u32 at = thread();
    if (at < it.width) it.wins[at].signal = it.signals.draw(it.first + u64(round - 1) * it.width + at);
    if (at < it.room) it.firsts[at] = it.claims[at] = NONE;
    if (at < it.tallies[round - 1].units) {
        Place place = it.units[at].place;
        it.places[at] = {place.x, place.y, place.z, 0};
    }
}

// A block has a signal for each lane. Each warp scans a share of the units, and the first merges the results.
extern "C" __global__ void __launch_bounds__(LANES* FIND_WARPS) find(Stretch it, u32 round) {
    if (it.has_ended_before(round)) return;
    __shared__ float distances[FIND_WARPS][3][LANES];
    __shared__ u32 indices[FIND_WARPS][3][LANES];
    u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, at = blockIdx.x * LANES + lane;
    u32 units = it.tallies[round - 1].units, end = units * (warp + 1) / FIND_WARPS;
    Place signal = it.wins[min(at, it.width - 1)].signal;
    auto distance_to = [&](u32 unit) {
        float4 place = __ldg(it.places + unit);
        return distance_squared(signal, {place.x, place.y, place.z});
    };

    // Few units enter the nearest three, so one test serves several.
    constexpr u32 GROUP = 8;
    NearestThree best;
    u32 unit = units * warp / FIND_WARPS;
    for (; unit + GROUP <= end; unit += GROUP) {
        float group[GROUP], least = 3e38f;
#pragma unroll
        for (u32 k = 0; k < GROUP; ++k) least = fminf(least, group[k] = distance_to(unit + k));
        if (least >= best.distances[2]) continue;
#pragma unroll
        for (u32 k = 0; k < GROUP; ++k) best.offer(group[k], unit + k);
    }
    for (; unit < end; ++unit) best.offer(distance_to(unit), unit);

    for (u32 rank = 0; rank < 3; ++rank)
        distances[warp][rank][lane] = best.distances[rank], indices[warp][rank][lane] = best.indices[rank];
    __syncthreads();
    if (warp > 0 || at >= it.width) return;
    for (u32 other = 1; other < FIND_WARPS; ++other)
        for (u32 rank = 0; rank < 3; ++rank)
            best.offer(distances[other][rank][lane], indices[other][rank][lane]);
    for (u32 rank = 0; rank < 3; ++rank) it.wins[at].nearest[rank] = best.indices[rank];
    atomicMin(it.firsts + best.indices[0], at);
}

extern "C" __global__ void plan(Stretch it, u32 round) {
    u32 at = thread();
    if (it.has_ended_before(round) || at >= it.width || !it.counts(at)) return;
    Win win = it.wins[at];
    it.rules.plan(it.units, win);
    it.wins[at] = win;
    atomicAdd(&it.tallies[round].wins, 1);
    if (win.rewires())
        for (u32 unit : win.nearest) atomicMin(it.claims + unit, at);
}

extern "C" __global__ void join(Stretch it, u32 round) {
    u32 at = thread();
    if (it.has_ended_before(round) || at >= it.width) return;
    const Win& win = it.wins[at];
    for (u32 unit : win.nearest)
        if (it.claims[unit] != at) return;
    if (win.splits) {
        it.splitters[atomicAdd(&it.tallies[round].splits, 1)] = at;
    } else {
        Rules::join(it.units, win);
    }
}

// New units take their indices in the order of their signals.
extern "C" __global__ void split(Stretch it, u32 round) {
    if (it.has_ended_before(round)) return;
    u32 at = thread(), splits = it.tallies[round].splits, index = it.tallies[round - 1].units;
    if (at == 0) it.tallies[round].units = min(index + splits, it.room);
    if (at >= splits) return;
    u32 signal = it.splitters[at];
    for (u32 other = 0; other < splits; ++other) index += it.splitters[other] < signal;
    if (index < it.room) it.rules.split(it.units, it.wins[signal], index);
}

extern "C" __global__ void adapt(Stretch it, u32 round) {
    u32 at = thread();
    if (at >= it.tallies[round].units) return;
    it.rules.adapt(at, it.units[at],
                   [&](u32 unit) { return it.firsts[unit] == NONE ? nullptr : it.wins + it.firsts[unit]; });
}

extern "C" __global__ void restate(Stretch it, u32 round) {
    u32 at = thread();
    if (at >= it.tallies[round].units) return;
    State state = state_of(it.units[at], it.units, it.rules.shape);
    it.units[at].state = state;
    if (!suits(state, it.rules.shape)) atomicAdd(&it.tallies[round].unsuited, 1);
}
