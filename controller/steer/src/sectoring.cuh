// The twin of sectoring.rs. Thread `i` handles sighting `i` of each sensor, and computes sector `i`.
#pragma once

#include "memory.cuh"

// An atomic argmin of the gaps in each sector, in shared memory. On a tie the lowest number wins, as
// the first does in Rust.
struct Nearest {
    u64 keys[SECTORS];

    void clear() {
        warp::sync();
        if (warp::lane() < SECTORS) keys[warp::lane()] = (u64)Range::UNKNOWN << 32;
        warp::sync();
    }

    void offer(Point point, Range gap, u32 number) {
        atomicMin(keys + Sector::index_of(quick_bearing(point)), (u64)gap.bits << 32 | number);
    }

    Range gap() const { return {warp::lane() < SECTORS ? u32(keys[warp::lane()] >> 32) : Range::UNKNOWN}; }
    u32 number() const { return keys[warp::lane()]; }
};

// Sectoring's scratch in shared memory.
struct Workings {
    Sight sight;
    Nearest nearest;
};

namespace sectoring {

// Marks are numbered after bundles and sightings: by their sensor, their row and their column.
constexpr u32 FIRST_MARK = 256, LAYER_MARKS = POINTS * POINTS;
static_assert(MAX_BUNDLES <= FIRST_MARK && MAX_SENSORS * SECTORS <= FIRST_MARK);

inline Point mark_place(const LocalGrid& grid, u32 number) {
    u32 cell = (number - FIRST_MARK) % LAYER_MARKS;
    return grid.centre(cell % POINTS, cell / POINTS, 0.5f * grid.cell_m);
}

inline void absorb_scan(const Sweep& sweep, u32 time_ms, Memory& memory, Workings& workings) {
    const Footprint& footprint = memory.chassis.footprint;
    Nearest& nearest = workings.nearest;
    nearest.clear();
    auto note = [&](u32 index, BeamEnd ending) {
        if (ending.exists()) nearest.offer(ending.point, ending.gap, index);
    };
    memory.absorb(sweep, workings.sight, note, [&](u32 column, u32 row) {
        u32 number = FIRST_MARK + row * POINTS + column;
        Point point = sweep.body.to_inner(mark_place(memory.grid, number));
        float gap_m = footprint.gap(point);
        if (gap_m > 0.0f) nearest.offer(point, Range::of(gap_m), number);
    });
    BeamEnd ending = {Point::toward(Sector::middle_rad(warp::lane())) * sweep.beams.max_range_m,
                      nearest.gap()};
    Sample sample = Sample::none();
    bool is_mark = ending.is_hit() && nearest.number() >= FIRST_MARK;
    if (ending.is_hit() && !is_mark) {
        Bundle bundle = sweep.bundle(nearest.number(), footprint);
        ending = bundle.ending;
        sample = {sweep.length_m(bundle.shortest), sweep.length_m(bundle.shortest - 1),
                  sweep.length_m(bundle.shortest + 1), bundle.is_certain};
    }
    ending.point = is_mark ? mark_place(memory.grid, nearest.number()) : sweep.body.to_outer(ending.point);
    Layer& layer = memory.grid.layers[sweep.beams.sensor];
    Quality quality = layer.quality.updated(sample, is_mark);
    warp::sync();
    if (warp::lane() == 0) layer.quality = quality;
    if (warp::lane() < SECTORS) layer.sightings[warp::lane()] = ending;
    layer.tracker.update(sweep.body, time_ms, ending, quality.noise_m);
}

// Returns the sighting in the middle of the cone.
inline BeamEnd absorb_echo(const Sweep& sweep, Memory& memory, Sight& sight) {
    BeamEnd own = {{}, {Range::UNKNOWN}};
    memory.absorb(sweep, sight, [&](u32, BeamEnd ending) { own = ending; }, [](u32, u32) {});
    u32 ended = warp::ballot(own.exists());
    for (u32 skipped = 0; skipped < BEAMS_A_CONE / 2; skipped++) ended &= ended - 1;
    // With too few endings this is the last thread's, which has none.
    BeamEnd middle = warp::from(own, ended ? warp::pop(ended) : warp::LANES - 1);
    return {sweep.body.to_outer(middle.point), middle.gap};
}

// This thread's sector. The marks count too, of each sensor that has a bit in `marked`.
inline Sector sector(Frame body, const Footprint& footprint, const LocalGrid& grid, u32 marked,
                     Nearest& nearest) {
    auto point = [&](u32 number) {
        return body.to_inner(number < FIRST_MARK
                                 ? grid.layers[number / SECTORS].sightings[number % SECTORS].point
                                 : mark_place(grid, number));
    };
    auto offer = [&](u32 number, bool is_hit) {
        Point at = point(number);
        nearest.offer(at, is_hit ? Range::of(footprint.gap(at)) : Range{Range::CLEAR}, number);
    };
    nearest.clear();
#pragma unroll 1
    for (u32 sensor = 0; sensor < grid.sensors; sensor++) {
        const Layer& layer = grid.layers[sensor];
        if (warp::lane() < SECTORS && layer.sightings[warp::lane()].exists())
            offer(sensor * SECTORS + warp::lane(), layer.sightings[warp::lane()].is_hit());
        for (u32 word = warp::lane(); marked >> sensor & 1 && word < LAYER_MARKS / 32; word += warp::LANES) {
            for (u32 bits = ((const u32*)layer.marks.low)[word] | ((const u32*)layer.marks.high)[word]; bits;)
                offer(FIRST_MARK + sensor * LAYER_MARKS + 32 * word + warp::pop(bits), true);
        }
    }
    warp::sync();
    Range gap = nearest.gap();
    return {gap, gap.bits < Range::CLEAR ? quick_bearing(point(nearest.number()))
                                         : Sector::middle_rad(warp::lane())};
}

// The detail of this thread's `sector`, just after that was found. It rounds the sector's bearing.
inline Detail detail(Sector& sector, Point heading, float age_s, const LocalGrid& grid, u32 marked,
                     const Nearest& nearest) {
    if (sector.range.bits == Range::TOO_CLOSE || sector.range.bits >= Range::CLEAR) return {};
    float steps = __float2int_rz(sector.bearing_rad * (1.0f / Detail::BEARING_STEP_RAD));
    sector.bearing_rad = steps * Detail::BEARING_STEP_RAD;
    u32 number = nearest.number(), sensor = number / SECTORS, sighting = number % SECTORS;
    if (number >= FIRST_MARK || marked >> sensor & 1)
        return Detail::of({}, UNMEASURED_M + age_s * AGEING_SPEED);
    float doubt_m = grid.layers[sensor].quality.doubt_m(sighting);
    Track track = grid.layers[sensor].tracker.tracks[sighting];
    bool is_tracked = __popc(~marked & ((1u << sensor) - 1)) < TRACKED_LIDARS;
    if (!is_tracked || !track.is_moving()) return Detail::of({}, doubt_m + age_s * AGEING_SPEED);
    return Detail::of({heading.dot(track.velocity), heading.cross(track.velocity)},
                      doubt_m + age_s * (AGEING_SPEED + track.velocity.norm()));
}

}  // namespace sectoring
