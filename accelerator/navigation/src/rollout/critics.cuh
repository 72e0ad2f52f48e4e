// The twin of critics.rs.
#pragma once

#include "rollout.cuh"

inline float closeness(float gap_m, float wide_m) {
    float share = lane::clamp(gap_m * (-1.0f / wide_m) + 1.0f, 0.0f, 1.0f);
    return share * share;
}

inline float Rollout::step_cost_m(Twist last, float seconds) const {
    float near_marks = closeness(gap_m, scene.close_m) * scene.close_cost;
    float in_reverse = twist.v < 0.0f ? REVERSE_COST : 0.0f;
    float jerk_s = fabsf(twist.w - last.w) * (JERK_S / base().top.w);
    float excess = fmaxf(twist.v - WALKING_PACE, 0.0f);
    float haste = excess * excess * (scene.people_share * HASTE_COST);
    float movers = risk() * RISK_COST + blindness() * BLIND_COST;
    float each_second = near_marks + in_reverse + haste + movers;
    return (each_second * seconds + jerk_s) * base().top.v;
}

inline float Rollout::risk() const {
    float risk = 0.0f, speed = fabsf(twist.v);
    for (Disc disc : scene.futures(step)) {
        Point at = body.to_inner(disc.centre), away = outside(at);
        float foot_m = disc.radius_m + scene.rounding_m;
        float gap_m = away.norm() - foot_m;
        float ahead = lane::clamp((body.origin - disc.centre).dot(disc.velocity), 0.0f, 1.0f);
        float berth_m = speed * (ahead * disc.ahead_s + disc.berth_s);
        float depth = (berth_m - gap_m + disc.edge_m) * disc.per_edge_m;
        if (!(depth > 0.0f)) continue;
        depth = fminf(depth, MAX_DEPTH);
        float turn = twist.w * closeness(gap_m, TURN_M);
        float moving = fminf((speed + fabsf(turn) * scene.radius_m()) * (1.0f / RUN_IN_SPEED), 1.0f);
        float closing = twist.v * away.x + turn * at.cross(away);
        float run_in = lane::clamp(closing * (1.0f / (RUN_IN_SPEED * foot_m)), 0.0f, 1.0f);
        float touch = fmaxf(depth - TOUCH_DEPTH, 0.0f);
        float squares = depth * depth + touch * touch * TOUCH_COST;
        risk += squares * (run_in * RUN_IN + moving * disc.moving + disc.still) * disc.weight;
    }
    return risk;
}

inline float Rollout::blindness() const {
    float sum = 0.0f;
    for (Disc disc : scene.view_cosine > -1.0f ? scene.likeliest(step) : Discs{}) {
        Point offset = body.origin - disc.centre;
        float away_m = offset.norm() + TINY;
        Point along = offset * (1.0f / away_m);
        float unseen = (along.dot(body.heading) + scene.view_cosine) * (1.0f / BLIND_COSINE);
        float coming = along.dot(disc.velocity) * (1.0f / WALKING_PACE);
        float share = lane::clamp(unseen, 0.0f, 1.0f) * lane::clamp(coming, 0.0f, 1.0f);
        sum += share * closeness(away_m, BLIND_M) * (disc.weight * disc.still);
    }
    return sum;
}

inline float Rollout::cost_m(float horizon_s) const {
    float lost_s = fabsf(aim_rad()) * (TURN_SHARE / base().top.w);
    for (Disc disc : has_arrived ? Discs{} : scene.likeliest(step)) {
        Point offset = body.origin - disc.centre;
        float nearest_s = offset.dot(disc.velocity) / fmaxf(disc.velocity.dot(disc.velocity), 1e-6f);
        Point miss = offset - disc.velocity * lane::within(nearest_s, LANE_S);
        float gap_m = miss.norm() - (disc.radius_m + scene.radius_m());
        lost_s += closeness(gap_m, scene.radius_m()) * (LANE_COST_S * disc.weight * disc.still);
    }
    float end_m = has_arrived ? 0.0f : (guidance.cost_m + lost_s * base().top.v) * END_SHARE;
    return end_m + to_go_ms * ((1.0f - END_SHARE) / horizon_s) + extra_m;
}
