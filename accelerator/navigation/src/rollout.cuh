// The twin of rollout.rs. The files in rollout/ define the members of theirs.
#pragma once

#include "queries.cuh"
#include "rule_table.cuh"

struct Rollout {
    const Scene& scene;
    float hops;
    u32 step = 0;
    float time_s = 0.0f;
    Frame body;
    Twist twist;
    Guidance guidance;
    float gap_m;
    bool has_arrived = false;
    float to_go_ms = 0.0f, extra_m = 0.0f;

    Rollout(const Scene& scene, float hops)
        : scene(scene),
          hops(hops),
          body{scene.origin, scene.heading},
          twist(scene.twist),
          guidance(scene.guidance(body.origin, hops)),
          gap_m(scene.gap_m(body, scene.close_m)) {}

    const Base& base() const { return scene.chassis.base; }
    float aim_rad() const { return lane::bearing(body.to_inner(guidance.aim)); }
    float goal_m() const { return (scene.goal - body.origin).norm(); }

    float speed_limit() const {
        return fminf(sqrtf(goal_m() * (2.0f * BRAKING_SHARE * base().acceleration.v)), scene.cruise_speed);
    }

    // It must not have arrived.
    void advance(Twist command, float seconds) {
        Twist last = twist;
        body = body.then(lane::arc({(last.v + command.v) * 0.5f, (last.w + command.w) * 0.5f}, seconds));
        twist = command;
        time_s += seconds;
        gap_m = scene.gap_m(body, scene.close_m);
        guidance = scene.guidance(body.origin, hops);
        extra_m += step_cost_m(last, seconds);
        to_go_ms += guidance.cost_m * seconds;
        has_arrived = goal_m() <= scene.within_m;
        step++;
    }

    float stopping_s(Twist twist) const;
    bool can_stop(Twist command, float seconds) const;
    bool nears_an_occlusion(Frame body, float after_s) const;
    Point outside(Point at) const;
    Twist guarded(Twist wanted, float seconds) const;

    Advice advice(const RuleTable& rules) const;
    float speed_among_movers() const;

    float step_cost_m(Twist last, float seconds) const;
    float risk() const;
    float blindness() const;
    float cost_m(float horizon_s) const;
};
