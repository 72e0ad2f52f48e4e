// The twin of memory.rs, and of the trips of switches.rs. Every thread holds the same `Memory`, and
// the first stores its state at the end.
#pragma once

#include "body.cuh"
#include "local_grid.cuh"

struct Trips {
    u32 tripped, over_drop_behind, over_drop_ahead, is_new;

    // `number` may be any that tells this switch from the robot's others.
    void note(u32 number, SensorKind kind, Point place, bool is_tripped) {
        u32 bit = 1u << number;
        if (is_tripped && !(tripped & bit)) is_new = 1;
        auto set = [&](u32& bits) { bits = is_tripped ? bits | bit : bits & ~bit; };
        set(tripped);
        if (kind == SensorKind::CLIFFS && place.x >= 0.0f) set(over_drop_ahead);
        if (kind == SensorKind::CLIFFS && place.x < 0.0f) set(over_drop_behind);
    }

    Twist limit(Twist wanted) const {
        if (!(over_drop_behind | over_drop_ahead)) return wanted;
        return (wanted.v > 0.0f ? over_drop_ahead : over_drop_behind) ? Twist{} : Twist{wanted.v, 0.0f};
    }
};

struct MemoryState {
    Trips trips;
    float stage_m;
    // `scanned_heading` is 0 until the main lidar has given a scan.
    Point unsmeared, smeared_heading, scanned_heading, start;
    u32 is_at_start;
};

struct Memory {
    const Chassis& chassis;
    MemoryState state;
    LocalGrid grid;

    void cover_footprint(Frame body) const {
        const Footprint& footprint = chassis.footprint;
        grid.cover_under(body, footprint.radius_m, [&](Point at) { return footprint.gap(at) <= 0.0f; });
    }

    void reset(Frame body) {
        state = {{}, 0.0f, {}, body.heading, {}, body.origin, 1};
        grid.reset(body.origin);
        cover_footprint(body);
        float radius_m = chassis.footprint.radius_m, margin_m = chassis.sizes.frontier_gap.likely_m;
        grid.cover_under(body, radius_m + margin_m,
                         [&](Point at) { return at.norm() - radius_m <= margin_m; });
        grid.trust(body.origin, radius_m + margin_m + chassis.sizes.slide_m);
    }

    // `note` is as in `Sight::draw`, and `missed` takes the column and row of a mark.
    template <class Note, class Missed>
    void absorb(const Sweep& sweep, Sight& sight, Note note, Missed missed) {
        const Beams& beams = sweep.beams;
        const Sizes& sizes = chassis.sizes;
        u32 sweeps = (grid.layers[beams.sensor].sweeps + 1) % beams.beat_period;
        grid.centre_on(sweep.body.origin);
        if (beams.sensor == 0 && !beams.is_cone) state.scanned_heading = sweep.body.heading;
        sight.draw(sweep, chassis.footprint, grid.origin(), 0.5f * sizes.cell_m, note);
        if (warp::lane() == 0) grid.layers[beams.sensor].sweeps = sweeps;
        Absorbing how = {sweeps < beams.beat_length, state.is_at_start != 0,
                         !beams.is_cone && sizes.slip_m > 0.0f};
        if (how.smears) how.slip = slip(sweep.body.heading);
        grid.absorb(beams, sight, how, missed);
    }

    Growth slip(Point heading) {
        float cells_per_rad = chassis.sizes.slip_m / chassis.sizes.cell_m;
        Point chord = (heading - state.smeared_heading) * cells_per_rad;
        Point owed = state.unsmeared;
        if (chord.norm() >= MIN_SLIP_CELLS) {
            state.smeared_heading = heading;
            owed = owed + (chassis.has_gyro ? chord * copysignf(1.0f, heading.cross(chord))
                                            : Point{chord.norm(), 0.0f});
        }
        auto rounded = [](float cells) { return __float2int_rz(cells + copysignf(HALF_CELL, cells)); };
        int x = rounded(owed.x), y = rounded(owed.y);
        state.unsmeared = owed - Point{(float)x, (float)y};
        u32 max_cells = whole(MAX_SLIP_RAD * cells_per_rad) + 1,
            slide_cells = whole(chassis.sizes.slide_m / chassis.sizes.cell_m + 0.5f);
        return {{{x, y}, {0, chassis.has_gyro ? 0 : x}}, max_cells, max_cells - min(slide_cells, max_cells)};
    }

    Point heading_when_scanned(Frame body) const {
        Point then = state.scanned_heading;
        bool counts = (then.x != 0.0f || then.y != 0.0f) && (then - body.heading).norm() > MIN_TURN_RAD;
        return counts ? Point{body.heading.dot(then), body.heading.cross(then)} : Point{1.0f, 0.0f};
    }

    void follow(Frame body, Twist twist) {
        const Sizes& sizes = chassis.sizes;
        grid.centre_on(body.origin);
        state.is_at_start &= (body.origin - state.start).norm() < sizes.cell_m;
        state.stage_m += (fabsf(twist.v) + fabsf(twist.w) * sizes.kept_m) * chassis.tick_s;
        if (2.0f * DRIFT * state.stage_m >= sizes.mark_gap.likely_m) {
            grid.begin_stage(body.origin, sizes.kept_m);
            state.stage_m = 0.0f;
        }
        cover_footprint(body);
    }
};
