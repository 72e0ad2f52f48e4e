// The twin of stop.rs. Each thread computes one arc of the two stopping paths, and the first chains
// the arcs. Any thread can then check a point against them.
#pragma once

#include "body.cuh"
#include "warp.cuh"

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

struct Waypoint {
    Frame frame;
    float error_rad;
    Point moment;
    float error_m;
};

struct Approach {
    Twist measured;
    const Commands& sent;
    float sensor_age_s;
};

struct Stops {
    const Chassis& chassis;
    // In shared memory: the braked stop, and then the part of the stop by reset that differs from it.
    Waypoint* poses;
    Point scanned;
    // Of the pose at the start.
    float error_rad, error_m;
    // How many poses both stops share, where the braked one ends, and where the other does.
    u32 shared, braked, reset;

    void set_scanned(Point heading) {
        float chord = (heading - Point{1.0f, 0.0f}).norm(), pivot_m = chassis.motion.furthest_pivot_m();
        scanned = heading;
        error_rad = chassis.sizes.turn_error * chord;
        error_m = error_rad * (chassis.footprint.radius_m + pivot_m) + pivot_m * chord;
    }

    float step_m() const { return STEP_CELLS * chassis.sizes.cell_m; }

    // One step of an arc, and how many there are.
    struct Arc {
        Frame step;
        float step_rad, swing_m, step_m;
        u32 steps;
    };

    Arc arc(Twist twist, float seconds, float lag_rad) const {
        const MotionBounds& motion = chassis.motion;
        float pivot_m = motion.furthest_pivot_m(), lever_m = chassis.footprint.radius_m + pivot_m;
        float length_m = fabsf(twist.v) * seconds, asked_rad = fabsf(twist.w) * seconds;
        float sweep_m = length_m + (motion.max_gain * asked_rad + lag_rad) * lever_m;
        u32 steps = 1 + min(whole(sweep_m / step_m()), MAX_POSES);
        float share = 1.0f / steps, gain = 0.5f * (motion.min_gain + motion.max_gain);
        float step_rad = ((motion.max_gain - gain) * asked_rad + lag_rad) * share;
        return {Twist{twist.v, gain * twist.w}.arc(seconds * share).frame(), step_rad,
                step_rad * lever_m + pivot_m * gain * asked_rad * share, length_m * share, steps};
    }

    // Returns whether both paths fit.
    bool plan(Twist command, const Approach& approach) {
        const Base& base = chassis.base;
        // The arcs are the lead-in, the braking, and those of a reset. This thread's is `own`.
        struct {
            Twist from, end;
            float seconds = 1.0f, lag_rad;
        } own = {};
        u32 arcs = 0;
        auto add = [&](Twist from, Twist end, float seconds, float lag_rad) {
            if (arcs++ == warp::lane()) own = {from, end, seconds, lag_rad};
            return end;
        };
        auto obey = [&](Twist from, Twist command, float seconds, float lag_rad = 0.0f) {
            return add(from, body::follow(base, from, command, seconds), seconds, lag_rad);
        };
        auto real = [](float speed, float rate, float lever_m) {
            return speed * speed * lever_m < 2.0f * rate * STRAY_M ? 0.0f : speed;
        };
        auto faster = [](float measured, float commanded) {
            return fabsf(commanded) > fabsf(measured) ? commanded : measured;
        };

        Twist measured = {real(approach.measured.v, base.acceleration.v, 1.0f),
                          real(approach.measured.w, base.acceleration.w, chassis.footprint.radius_m)};
        Twist commanded = approach.sent.aged(chassis.delay_ticks);
        Twist twist = {faster(measured.v, commanded.v), faster(measured.w, commanded.w)};
#pragma unroll
        for (u32 age = MAX_DELAY_TICKS; age > 0; age--) {
            if (age <= chassis.delay_ticks)
                twist = obey(twist, approach.sent.newest[age - 1], chassis.tick_s);
        }
        twist = obey(twist, command, chassis.tick_s,
                     chassis.motion.lag_s * chassis.motion.max_gain * fabsf(command.w - measured.w));
        u32 braking_arc = arcs;
        Twist decay_s = {fabsf(twist.v) / base.acceleration.v, fabsf(twist.w) / base.acceleration.w};
        float stopping_s = fmaxf(decay_s.v, decay_s.w), late_s = approach.sensor_age_s + chassis.motion.lag_s;
        add(twist, twist, late_s + 0.5f * stopping_s / BRAKING_SHARE, 0.0f);
        if (fabsf(twist.v) >= MIN_ARC_SPEED && fabsf(twist.w) >= MIN_ARC_SPEED) {
            float arc_s = fminf(decay_s.v, decay_s.w) / RESET_ARCS;
            for (u32 arc = 0; arc < RESET_ARCS; arc++) twist = obey(twist, {}, arc_s);
            obey(twist, {}, stopping_s);
        }
        Twist mean = own.from != own.end ? body::mean(base, own.from, own.end, own.seconds) : own.end;
        return chain(arc(mean, own.seconds, own.lag_rad), arcs, braking_arc);
    }

    bool chain(Arc own, u32 arcs, u32 braking_arc) {
        Waypoint at = {Frame::identity(), error_rad, {}, error_m}, fork = at;
        shared = braked = reset = 0;
        warp::sync();
#pragma unroll 1
        for (u32 index = 0; index < arcs; index++) {
            Arc arc = warp::from(own, index);
            u32 end = reset + arc.steps;
            if (end - (braked - shared) > MAX_POSES) return false;
#pragma unroll 1
            for (u32 pose = reset; warp::lane() == 0 && pose < end; pose++) {
                at.frame = at.frame.then(arc.step);
                at.error_rad += arc.step_rad;
                at.moment = at.moment + at.frame.origin * arc.step_rad;
                at.error_m += arc.swing_m + at.error_rad * arc.step_m;
                poses[pose] = at;
            }
            reset = end;
            if (index + 1 == braking_arc) {
                fork = at;
                shared = braked = end;
            }
            if (index == braking_arc) {
                at = fork;
                braked = end;
            }
        }
        warp::sync();
        return true;
    }

    void bounds(Point& low, Point& high) const {
        low = {infinity(), infinity()};
        high = low * -1.0f;
#pragma unroll 1
        for (u32 pose = warp::lane(); pose <= reset; pose += warp::LANES) {
            Waypoint at = pose < reset ? poses[pose] : Waypoint{Frame::identity()};
            chassis.footprint.widen(at.frame, at.error_m, low, high);
        }
        low = {warp::least(low.x), warp::least(low.y)};
        high = {warp::greatest(high.x), warp::greatest(high.y)};
    }

    // Whether `point`, which is `gap_m` away now, stays clear of both paths.
    bool clears(Point point, float gap_m, Gaps keep) const {
        const Footprint& footprint = chassis.footprint;
        float likely_m = fminf(keep.likely_m, gap_m), worst_m = fminf(keep.worst_m, gap_m);
        auto spare_at = [&](float gap_m, float loss_m) {
            return fminf(gap_m - likely_m, gap_m - loss_m - worst_m);
        };
#pragma unroll 1
        for (u32 is_reset = 0; is_reset <= (reset > braked); is_reset++) {
            u32 end = is_reset ? reset : braked, skipped = is_reset ? braked - shared : 0;
            float poses_per_m = 1.0f / (step_m() * (1.0f + poses[end - 1].error_rad)),
                  spare_m = spare_at(gap_m, error_m);
            for (u32 passed = 0;;) {
                passed += 1 + min(whole((spare_m - SKIP_SLACK_M) * poses_per_m), MAX_POSES);
                u32 pose = passed - 1 + (passed > shared ? skipped : 0);
                if (pose >= end) break;
                const Waypoint& at = poses[pose];
                float gap =
                    footprint.gap(footprint.is_disc() ? point - at.frame.origin : at.frame.to_inner(point));
                spare_m = spare_at(gap, at.error_m);
                if (spare_m < 0.0f && spare_at(gap, worst_loss_m(at, point)) < 0.0f) return false;
            }
        }
        return true;
    }

    float worst_loss_m(const Waypoint& at, Point point) const {
        const MotionBounds& motion = chassis.motion;
        Point own_normal = chassis.footprint.normal(at.frame.to_inner(point)),
              normal = own_normal.rotated(at.frame.heading);
        float slide = normal.dot(scanned - at.frame.heading);
        float swing_m = fabsf((point * at.error_rad - at.moment).cross(normal));
        return (slide > 0.0f ? motion.max_pivot_m : motion.min_pivot_m) * slide + swing_m +
               motion.furthest_pivot_m() * at.error_rad * fabsf(own_normal.y);
    }
};
