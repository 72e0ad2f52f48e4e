// The twin of rollout.rs, operation for operation. That explains the method and the constants.
#pragma once

#include "scene.cuh"

inline float closeness(float gap_m, float wide_m) {
    float share = fminf(fmaxf(1.0f - gap_m / wide_m, 0.0f), 1.0f);
    return share * share;
}

struct Rollout {
    Frame body;
    Twist twist;
    float time_s = 0.0f;
    Guidance guidance;
    bool has_arrived = false;
    float gap_m, to_go_ms = 0.0f, extra_m = 0.0f;

    Rollout(const Scene& scene, u32 hops)
        : body{scene.origin, scene.heading},
          twist(scene.twist),
          guidance(scene.guidance(body.origin, hops)),
          gap_m(scene.gap_m(body, scene.close_m)) {}

    // A clear sector gives `reach_m`.
    float sense(const Scene& scene, Point middle, float reach_m) const {
        const Footprint& footprint = scene.chassis.footprint;
        Point along = middle.rotated(body.heading);
        float out_m = scene.half_width_m;
        for (u32 count = 0; count < MAX_PROBES; count++) {
            Point probe = body.origin + along * out_m, mark;
            bool is_found = scene.nearest(probe, mark);
            float free_m = is_found ? fminf((mark - probe).norm(), scene.reach_m()) : scene.reach_m();
            if (is_found && free_m <= CONE * out_m + scene.cell_m) {
                return fminf(fmaxf(footprint.gap(body.to_inner(mark)), 0.0f), reach_m);
            }
            out_m += free_m;
            if (out_m > reach_m + footprint.radius_m) break;
        }
        return reach_m;
    }

    float aim_rad() const { return body.to_inner(guidance.aim).bearing(); }

    float speed_limit(const Scene& scene) const {
        float left_m = (scene.goal - body.origin).norm();
        return fminf(sqrtf(2.0f * BRAKING_SHARE * scene.chassis.base.acceleration.v * left_m),
                     scene.cruise_speed);
    }

    bool can_stop(const Scene& scene, Twist command, float seconds) const {
        float braking_s = body::stopping_time(scene.chassis.base, command) / BRAKING_SHARE;
        float arc_s = seconds + scene.sensor_age_s + 0.5f * braking_s;
        float sweep_m = (fabsf(command.v) + fabsf(command.w) * scene.chassis.footprint.radius_m) * arc_s;
        u32 poses = 1 + min(whole(sweep_m / (STOP_CELLS * scene.cell_m)), MAX_POSES);
        Frame step = command.arc(arc_s / poses).frame(), at = body;
        float step_m = sweep_m / poses, min_m = fminf(scene.margin_m, gap_m - ROUNDING_M);
        float slack_m = gap_m - min_m;
        bool minds_occlusions = time_s < OCCLUSION_S && command.v > CREEP_SPEED;
        for (u32 pose = 1; pose <= poses; pose++) {
            at = at.then(step);
            slack_m -= step_m;
            if (slack_m < 0.0f) slack_m = scene.gap_m(at, scene.margin_m + step_m) - min_m;
            float after_s = (arc_s + 0.5f * braking_s) * (float(pose) / poses);
            if (slack_m < 0.0f || closes_on_a_mover(scene, at, command, after_s)) return false;
            if (minds_occlusions && closes_on_an_occlusion(scene, at, after_s)) return false;
        }
        return true;
    }

    bool closes_on_a_mover(const Scene& scene, Frame at, Twist command, float after_s) const {
        const Footprint& footprint = scene.chassis.footprint;
        for (u32 index = 0; index < scene.mover_count; index++) {
            const Mover& mover = scene.movers[index];
            Point centre = at.to_inner(mover.centre_after(time_s));
            float strays_m = mover.speed * (MOVER_NOTICE_S + scene.ahead_s + after_s);
            float gap = footprint.gap(centre) - mover.radius_m,
                  near_m = MOVER_MARGIN * footprint.radius_m + strays_m;
            Point towards = centre - scene.nearest_inside(centre);
            float driving = command.v * towards.x, swinging = command.w * centre.cross(towards);
            float along = fabsf(at.heading.dot(mover.velocity));
            bool is_in_line = along > IN_LINE * mover.speed && fabsf(towards.y) < mover.radius_m;
            if (gap < near_m + (is_in_line ? mover.speed * STAND_OFF_S : 0.0f) && driving > 0.0f) return true;
            if (gap < SWING_SHARE * near_m && driving + swinging > 0.0f) return true;
        }
        return false;
    }

    static bool closes_on_an_occlusion(const Scene& scene, Frame at, float after_s) {
        float reach_m = HIDDEN_RADIUS_M + scene.hidden_speed * (MOVER_NOTICE_S + scene.ahead_s + after_s);
        for (u32 index = 0; index < scene.occlusion_count; index++) {
            Point centre = at.to_inner(scene.occlusions[index]);
            if (centre.x > 0.0f && scene.chassis.footprint.gap(centre) < reach_m) return true;
        }
        return false;
    }

    bool is_about_to_be_touched(const Scene& scene) const {
        for (u32 index = 0; index < scene.mover_count; index++) {
            const Mover& mover = scene.movers[index];
            float gap = scene.chassis.footprint.gap(body.to_inner(mover.centre_after(time_s)));
            if (gap - mover.radius_m < mover.speed * TOUCH_S) return true;
        }
        return false;
    }

    Twist guarded(const Scene& scene, Twist wanted, float seconds) const {
        float grip = GRIP * scene.chassis.base.acceleration.v,
              turn_rate = fmaxf(fabsf(wanted.w), fabsf(twist.w));
        float spare = (grip - fabsf(twist.v) * turn_rate) * seconds;
        wanted.v = body::clamp(wanted.v, fmaxf(fabsf(twist.v) + spare, 0.0f));
        wanted = body::next_command(scene.chassis.base, twist, wanted, seconds);
        Twist braking = body::braked(scene.chassis.base, twist, seconds), last{};
        if (is_about_to_be_touched(scene))
            braking.w = body::next_command(scene.chassis.base, twist, {}, seconds).w;
        float held = fabsf(wanted.v) > fabsf(twist.v) ? twist.v : wanted.v;
#pragma unroll 1
        for (u32 index = 0; index < 4; index++) {
            Twist next{index == 1   ? held
                       : index == 2 ? braking.v
                                    : wanted.v,
                       index == 3 ? braking.w : wanted.w};
            if ((index == 0 || next != last) && can_stop(scene, next, seconds)) return next;
            last = next;
        }
        return braking;
    }

    void advance(const Scene& scene, Twist command, float seconds, u32 hops) {
        const Footprint& footprint = scene.chassis.footprint;
        body = body.then(body::between(twist, command, 0.5f).arc(seconds).frame());
        twist = command, time_s += seconds;
        gap_m = scene.gap_m(body, scene.close_m);
        guidance = scene.guidance(body.origin, hops);
        has_arrived = (scene.goal - body.origin).norm() <= scene.within_m;

        float rate = scene.close_cost * closeness(gap_m, scene.close_m);
        for (u32 index = 0; index < scene.mover_count; index++) {
            const Mover& mover = scene.movers[index];
            float gap = footprint.gap(body.to_inner(mover.centre_after(time_s))) - mover.radius_m;
            rate += CROWDED_COST * closeness(gap, CROWDED_RADII * footprint.radius_m);
            rate += gap < 0.0f ? CONTACT_COST : 0.0f;
        }
        extra_m += rate * scene.chassis.base.top.v * seconds;
        to_go_ms += guidance.cost_m * seconds;
    }

    float cost_m(const Scene& scene, float horizon_s) const {
        Twist top = scene.chassis.base.top;
        float radius_m = scene.chassis.footprint.radius_m, end_m = 0.0f;
        if (!has_arrived) {
            end_m = guidance.cost_m + TURN_SHARE * top.v * fabsf(aim_rad()) / top.w;
            for (u32 index = 0; index < scene.mover_count; index++) {
                const Mover& mover = scene.movers[index];
                Point offset = body.origin - mover.centre_after(time_s);
                float nearest_s =
                    offset.dot(mover.velocity) / fmaxf(mover.velocity.dot(mover.velocity), 1e-6f);
                Point miss = offset - mover.velocity * fminf(fmaxf(nearest_s, -LANE_S), LANE_S);
                end_m += CROWDED_COST * top.v * closeness(miss.norm() - mover.radius_m - radius_m, radius_m);
            }
        }
        return END_SHARE * end_m + (1.0f - END_SHARE) * to_go_ms / horizon_s + extra_m;
    }
};
