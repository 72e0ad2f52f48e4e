// The twin of guard.rs. Every thread holds the same `Guard`. Each computes one arc of the two stopping paths,
// lane 0 chains the arcs, and then each checks one grid point at a time.
#pragma once

#include "body.cuh"
#include "local_grid.cuh"

struct Motion {
    Frame body;
    Twist twist;
    float sensor_age_s;
};

// In shared memory: the two stopping paths after one command, and the queue of points to check.
struct Stops {
    struct Obstacle {
        Point point;
        float margin_m;
    };

    // The braked stop, and then the part of the stop by reset that differs from it.
    Frame poses[2 * MAX_POSES];
    Obstacle obstacles[2 * warp::LANES];
};

// The newest first. Indexing it only by constants keeps it in registers.
struct Commands {
    Twist newest[MAX_DELAY_TICKS + 1];

    void push(Twist command) {
        for (u32 age = MAX_DELAY_TICKS; age > 0; age--) newest[age] = newest[age - 1];
        newest[0] = command;
    }

    Twist aged(u32 ticks) const {
        u32 v = 0, w = 0;
        for (u32 age = 0; age <= MAX_DELAY_TICKS; age++) {
            u32 mask = age == ticks ? ~0u : 0;
            v |= __float_as_uint(newest[age].v) & mask;
            w |= __float_as_uint(newest[age].w) & mask;
        }
        return {__uint_as_float(v), __uint_as_float(w)};
    }
};

// A guard's state between ticks, besides its local grid.
struct GuardState {
    Commands sent;
    float stage_m;
};

struct Guard {
    const Chassis& chassis;
    GuardState& state;
    LocalGrid& grid;
    Stops& stops;

    // How many poses both stops share, where the braked one ends, and where the other does.
    struct Ends {
        u32 shared, braked, reset;
    };

    static void start(const Chassis& chassis, LocalGrid& grid, Frame body) {
        grid.clear(chassis.cell_m);
        grid.centre_on(body.origin);
        grid.cover_under(chassis.footprint, body, 0.0f);
        grid.cover_under(Footprint::disc(chassis.footprint.radius_m), body, grid.frontier_slack_m());
    }

    // Sends the safe command nearest to `wanted`, and returns whether safety made it differ.
    bool pass(Twist wanted, const Motion& motion) {
        follow(motion);
        wanted = body::next_command(chassis.base, state.sent.newest[0], wanted, chassis.tick_s);
        Twist braking = body::braked(chassis.base, state.sent.newest[0], chassis.tick_s), safe = braking,
              risky = wanted;
        // The wanted command, two compromises and the bisection share one call site, as `is_safe` is large.
        constexpr u32 WANTED = 0, KEEP_TURN = 1, KEEP_SPEED = 2;
#pragma unroll 1
        for (u32 trial = WANTED; trial <= KEEP_SPEED + BISECTIONS; trial++) {
            Twist command = trial == WANTED       ? wanted
                            : trial == KEEP_TURN  ? Twist{braking.v, wanted.w}
                            : trial == KEEP_SPEED ? Twist{wanted.v, braking.w}
                                                  : body::between(safe, risky, 0.5f);
            bool is_compromise = trial == KEEP_TURN || trial == KEEP_SPEED;
            if (is_compromise && !(command != braking && command != wanted)) continue;
            if (!is_safe(command, motion)) {
                if (!is_compromise) risky = command;
                continue;
            }
            if (trial == WANTED) {
                state.sent.push(wanted);
                return false;
            }
            safe = command;
            trial = max(trial, KEEP_SPEED);
        }
        state.sent.push(safe);
        return true;
    }

    void follow(const Motion& motion) {
        grid.centre_on(motion.body.origin);
        float kept_m = KEPT_RADII * chassis.footprint.radius_m;
        state.stage_m += (fabsf(motion.twist.v) + fabsf(motion.twist.w) * kept_m) * chassis.tick_s;
        if (2.0f * DRIFT * state.stage_m >= hit_margin_m()) {
            grid.begin_stage(motion.body.origin, kept_m);
            state.stage_m = 0.0f;
        }
        grid.cover_under(chassis.footprint, motion.body, 0.0f);
    }

    float hit_margin_m() const { return grid.hit_slack_m() + chassis.base.margin_m; }
    float step_m() const { return STEP_CELLS * chassis.cell_m; }

    bool is_safe(Twist command, const Motion& motion) const {
        Ends ends;
        warp::sync();
        return plan_stops(command, motion, ends) && is_clear(ends, command, motion.body);
    }

    bool plan_stops(Twist command, const Motion& motion, Ends& ends) const {
        const Base& base = chassis.base;
        // The arcs are the lead-in, the braking, and those of a reset. This thread's is `own`.
        struct {
            Twist from, end;
            float seconds = 1.0f;
        } own = {};
        u32 arcs = 0;
        auto add = [&](Twist from, Twist end, float seconds) {
            if (arcs++ == warp::lane()) own = {from, end, seconds};
            return end;
        };
        auto obey = [&](Twist from, Twist command, float seconds) {
            return add(from, body::follow(base, from, command, seconds), seconds);
        };

        Twist commanded = state.sent.aged(chassis.delay_ticks);
        auto faster = [](float measured, float commanded) {
            return fabsf(commanded) > fabsf(measured) ? commanded : measured;
        };
        Twist twist = {faster(motion.twist.v, commanded.v), faster(motion.twist.w, commanded.w)};
#pragma unroll
        for (u32 age = MAX_DELAY_TICKS; age > 0; age--) {
            if (age <= chassis.delay_ticks) twist = obey(twist, state.sent.newest[age - 1], chassis.tick_s);
        }
        twist = obey(twist, command, chassis.tick_s);
        u32 braking_arc = arcs;
        Twist decay_s = {fabsf(twist.v) / base.acceleration.v, fabsf(twist.w) / base.acceleration.w};
        float stopping_s = fmaxf(decay_s.v, decay_s.w);
        add(twist, twist, motion.sensor_age_s + 0.5f * stopping_s / BRAKING_SHARE);
        if (fabsf(twist.v) >= MIN_ARC_SPEED && fabsf(twist.w) >= MIN_ARC_SPEED) {
            float arc_s = fminf(decay_s.v, decay_s.w) / RESET_ARCS;
            for (u32 arc = 0; arc < RESET_ARCS; arc++) twist = obey(twist, {}, arc_s);
            obey(twist, {}, stopping_s);
        }

        Twist mean = own.from != own.end ? body::mean(base, own.from, own.end, own.seconds) : own.end;
        float sweep_m = (fabsf(mean.v) + fabsf(mean.w) * chassis.footprint.radius_m) * own.seconds;
        u32 own_steps = 1 + min(whole(sweep_m / step_m()), MAX_POSES);
        Frame own_step = mean.arc(own.seconds / own_steps).frame();

        Frame at = Frame::identity(), fork = at;
        u32 count = 0;
        ends = {};
#pragma unroll 1
        for (u32 arc = 0; arc < arcs; arc++) {
            Frame step = warp::from(own_step, arc);
            u32 end = count + warp::from(own_steps, arc);
            if (end - (ends.braked - ends.shared) > MAX_POSES) return false;
            if (warp::lane() == 0) {
#pragma unroll 1
                for (Frame *pose = stops.poses + count, *last = stops.poses + end; pose < last; pose++)
                    *pose = at = at.then(step);
            }
            count = end;
            if (arc + 1 == braking_arc) {
                fork = at;
                ends.shared = ends.braked = count;
            }
            if (arc == braking_arc) {
                at = fork;
                ends.braked = count;
            }
        }
        ends.reset = count;
        warp::sync();
        return true;
    }

    bool is_clear(Ends ends, Twist command, Frame body) const {
        Point low = {infinity(), infinity()}, high = low * -1.0f;
#pragma unroll 1
        for (u32 pose = warp::lane(); pose <= ends.reset; pose += warp::LANES) {
            chassis.footprint.widen(pose < ends.reset ? stops.poses[pose] : Frame::identity(), low, high);
        }
        low = {warp::least(low.x), warp::least(low.y)};
        high = {warp::greatest(high.x), warp::greatest(high.y)};

        // Points are queued until there is one for each thread.
        u32 waiting = 0;
        auto check = [&] {
            warp::sync();
            u32 count = min(waiting, warp::LANES);
            waiting -= count;
            bool fails = warp::lane() < count && !clears(ends, stops.obstacles[waiting + warp::lane()]);
            warp::sync();
            return !warp::any(fails);
        };
        float margin_m;
        auto take = [&](bool has_point, Point point) {
            u32 offered = warp::ballot(has_point);
            if (has_point) stops.obstacles[waiting + warp::below(offered)] = {point, margin_m};
            waiting += __popc(offered);
            return waiting < warp::LANES || check();
        };
        auto region = [&] {
            return Region{body, low - Point{margin_m, margin_m}, high + Point{margin_m, margin_m}};
        };

        margin_m = hit_margin_m();
        if (!grid.all_within<2 * CELLS>(region(), [&](u32 row) { return grid.hits[row]; }, take))
            return false;
        margin_m = grid.frontier_slack_m();
        float blind_speed = chassis.base.blind_speed;
        bool is_creeping = blind_speed > 0.0f && 0.0f <= command.v && command.v <= blind_speed;
        if (!is_creeping &&
            !grid.all_within<CELLS>(region(), [&](u32 row) { return grid.frontier(row); }, take))
            return false;
        return waiting == 0 || check();
    }

    // Poses that cannot be too near are skipped. This skips by a rounded reciprocal, and checks the
    // shared poses once, neither of which changes the answer.
    bool clears(Ends ends, Stops::Obstacle obstacle) const {
        const Footprint& footprint = chassis.footprint;
        float gap = footprint.gap(obstacle.point), least = fminf(gap, obstacle.margin_m),
              steps_per_metre = 1.0f / step_m();
        for (u32 passed = 0;;) {
            u32 next = passed + 1 + whole((gap - least) * steps_per_metre);
            // The stop by reset forks from an earlier pose, so its first pose is always checked.
            passed = passed <= ends.braked ? min(next, ends.braked + 1) : next;
            if (passed > ends.reset) return true;
            Frame frame = stops.poses[passed - 1];
            gap = footprint.gap(footprint.is_disc ? obstacle.point - frame.origin
                                                  : frame.to_inner(obstacle.point));
            if (gap < least) return false;
        }
    }
};
