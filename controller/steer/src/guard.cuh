// The twin of guard.rs. Every thread holds the same `Guard`, and checks one grid point at a time.
// Of a cut's reason it keeps only what steering needs: the uncovered ground that has stalled the robot.
#pragma once

#include "look_around.cuh"
#include "memory.cuh"
#include "stop.cuh"

struct Motion {
    Frame body;
    Twist twist;
    float sensor_age_s;
    bool is_hurried;
};

// The guard's scratch in shared memory.
struct GuardRoom {
    struct Cell {
        Point point;
        u32 number;
    };

    Waypoint poses[2 * MAX_POSES];
    // Cells are queued until there is one for each thread.
    Cell queue[2 * warp::LANES];
};

struct Guard {
    const Chassis& chassis;
    Commands& sent;
    Memory& memory;
    GuardRoom& room;
    bool has_searched = false;

    static constexpr u32 NO_CELL = ~0u;

    // Sends the safe command nearest to `wanted`.
    Stall pass(Twist wanted, const Motion& motion) {
        memory.follow(motion.body, motion.twist);
        if (memory.state.trips.is_new) {
            memory.state.trips.is_new = 0;
            sent.push({});
            return {};
        }
        wanted = body::next_command(chassis.base, sent.newest[0], limit(wanted), chassis.tick_s);
        Twist braking = body::braked(chassis.base, sent.newest[0], chassis.tick_s), safe = braking,
              risky = wanted;
        Stops stops = {chassis, room.poses};
        stops.set_scanned(memory.heading_when_scanned(motion.body));
        Stall stall = {};
        u32 checks = 1;
        // The wanted command, two compromises and the bisection share one call site, as `is_safe` is large.
        constexpr u32 WANTED = 0, KEEP_TURN = 1, KEEP_SPEED = 2;
#pragma unroll 1
        for (u32 trial = WANTED; trial <= KEEP_SPEED + BISECTIONS && checks > 0; trial++) {
            Twist command = trial == WANTED       ? wanted
                            : trial == KEEP_TURN  ? Twist{braking.v, wanted.w}
                            : trial == KEEP_SPEED ? Twist{wanted.v, braking.w}
                                                  : body::between(safe, risky, 0.5f);
            bool is_compromise = trial == KEEP_TURN || trial == KEEP_SPEED;
            if (is_compromise && !(command != braking && command != wanted)) continue;
            Stall uncovered = {};
            u32 poses = MAX_POSES;
            bool passes = is_safe(stops, command, motion, poses, uncovered);
            checks = trial != WANTED ? checks - 1 : motion.is_hurried ? 0 : max(SEARCH_POSES / poses, 1u);
            has_searched |= !passes && !motion.is_hurried;
            if (passes) {
                safe = command;
                if (!is_compromise) break;
                trial = KEEP_SPEED;
            } else if (!is_compromise) {
                risky = command;
                stall = uncovered;
            }
        }
        sent.push(safe);
        return fabsf(safe.v) < STALLED_SPEED * chassis.base.top.v ? stall : Stall{};
    }

    Twist limit(Twist wanted) const {
        const Sizes& sizes = chassis.sizes;
        float cliff_speed = wanted.v > 0.0f ? sizes.forward_cliff_speed : sizes.reverse_cliff_speed;
        Twist allowed = memory.state.trips.limit(wanted), top = chassis.base.top;
        return {body::clamp(allowed.v, fminf(cliff_speed, top.v)), body::clamp(allowed.w, top.w)};
    }

    // The poses of both stops are counted in `poses`, if they fit.
    // If only uncovered ground is in the way, the first of it goes to `uncovered`.
    bool is_safe(Stops stops, Twist command, const Motion& motion, u32& poses, Stall& uncovered) const {
        if (!stops.plan(command, {motion.twist, sent, motion.sensor_age_s})) return false;
        poses = stops.reset + (stops.reset > stops.braked ? stops.shared : 0);
        Point low, high;
        stops.bounds(low, high);
        const LocalGrid& grid = memory.grid;
        float blind_speed = chassis.base.blind_speed;
        bool is_creeping =
            (blind_speed > 0.0f || memory.state.is_at_start) && 0.0f <= command.v && command.v <= blind_speed;

        // Each sensor's marks, and then the frontier.
#pragma unroll 1
        for (u32 layer = 0; layer < grid.sensors + !is_creeping; layer++) {
            bool is_frontier = layer == grid.sensors;
            Gaps keep = is_frontier ? chassis.sizes.frontier_gap : chassis.sizes.mark_gap;
            Point margin = {keep.likely_m, keep.likely_m};
            GuardRoom::Cell first = {{}, NO_CELL};
            u32 waiting = 0;
            auto bits = [&](u32 row) {
                return is_frontier ? grid.frontier(row) : grid.layers[layer].marks.row(row);
            };
            auto take = [&](bool has_point, Point point, u32 number, bool is_last) {
                u32 offered = warp::ballot(has_point);
                if (has_point) room.queue[waiting + warp::below(offered)] = {point, number};
                waiting += __popc(offered);
                if (waiting < (is_last ? 1 : warp::LANES)) return true;
                warp::sync();
                u32 count = min(waiting, warp::LANES);
                waiting -= count;
                if (warp::lane() < count) {
                    GuardRoom::Cell cell = room.queue[waiting + warp::lane()];
                    float gap_m = chassis.footprint.gap(cell.point);
                    bool counts = cell.number < first.number && (is_frontier || gap_m > -keep.likely_m);
                    if (counts && !stops.clears(cell.point, gap_m, keep)) first = cell;
                }
                warp::sync();
                return is_frontier || !warp::any(first.number != NO_CELL);
            };
            grid.each_within({motion.body, low - margin, high + margin}, is_frontier ? CELLS : POINTS, bits,
                             take);
            if (!warp::any(first.number != NO_CELL)) continue;
            if (is_frontier) {
                u32 owners = warp::ballot(first.number == warp::least((float)first.number));
                uncovered = {1, warp::from(first.point, warp::pop(owners))};
            }
            return false;
        }
        return true;
    }
};
