// The twin of guard.rs.
#pragma once

#include "rollout.cuh"

inline float slewed(float last, float wanted, float top, float change) {
    float more = lane::within(wanted, top) - last;
    return last + lane::within(more, last * more < 0.0f ? change * ASKED_BRAKING : change);
}

inline float Rollout::stopping_s(Twist twist) const {
    Twist acceleration = base().acceleration;
    return fmaxf(fabsf(twist.v) * (1.0f / acceleration.v), fabsf(twist.w) * (1.0f / acceleration.w));
}

inline bool Rollout::can_stop(Twist command, float seconds) const {
    float half_s = stopping_s(command) * (0.5f / BRAKING_SHARE);
    float arc_s = half_s + (seconds + scene.sensor_age_s);
    float sweep_m = (fabsf(command.v) + fabsf(command.w) * scene.radius_m()) * arc_s;
    float cells = step == 0 ? FIRST_STOP_CELLS : LATER_STOP_CELLS;
    float poses = floorf(fminf(sweep_m * (1.0f / (cells * scene.cell_m)), MAX_POSES)) + 1.0f;
    float share = 1.0f / poses, step_m = sweep_m * share;
    Frame next = lane::arc(command, arc_s * share), at = body;
    float min_m = fminf(gap_m - ROUNDING_M, scene.margin_m), slack_m = gap_m - min_m;
    for (float pose = 1.0f; poses >= pose; pose += 1.0f) {
        at = at.then(next);
        slack_m -= step_m;
        if (slack_m < 0.0f) slack_m = scene.gap_m(at, step_m + scene.margin_m) - min_m;
        if (slack_m < 0.0f) return false;
        if (time_s < OCCLUSION_S && command.v > CREEP_SPEED &&
            nears_an_occlusion(at, (arc_s + half_s) * share * pose))
            return false;
    }
    return true;
}

inline bool Rollout::nears_an_occlusion(Frame body, float after_s) const {
    float hidden_s = after_s + (NOTICE_S + scene.ahead_s);
    float reach_m = hidden_s * HIDDEN_SPEED + (HIDDEN_RADIUS_M + scene.rounding_m);
    bool is_near = false;
    for (u32 index = 0; index < scene.occlusion_count; index++) {
        Point at = body.to_inner(scene.occlusions[index]), away = outside(at);
        is_near |= at.x > 0.0f && away.dot(away) < reach_m * reach_m;
    }
    return is_near;
}

inline Point Rollout::outside(Point at) const {
    Point low = scene.corners[2], high = scene.corners[0];
    return at - Point{lane::clamp(at.x, low.x, high.x), lane::clamp(at.y, low.y, high.y)};
}

inline Twist Rollout::guarded(Twist wanted, float seconds) const {
    Twist last = twist, top = base().top, acceleration = base().acceleration;
    float pull = fabsf(last.v) * fmaxf(fabsf(wanted.w), fabsf(last.w));
    float spare = (GRIP * acceleration.v - pull) * seconds;
    float speed = lane::within(wanted.v, fmaxf(fabsf(last.v) + spare, 0.0f));
    wanted = {slewed(last.v, speed, top.v, acceleration.v * seconds),
              slewed(last.w, wanted.w, top.w, acceleration.w * seconds)};
    float kept = fmaxf(1.0f - ASKED_BRAKING * seconds / (stopping_s(last) + TINY), 0.0f);
    Twist braking = {last.v * kept, last.w * kept};
#pragma unroll 1
    for (u32 choice = 0; choice < 4; choice++) {
        if (choice == 1 && !(fabsf(wanted.v) > fabsf(last.v))) continue;
        Twist next = {choice == 1   ? last.v
                      : choice == 2 ? braking.v
                                    : wanted.v,
                      choice == 3 ? braking.w : wanted.w};
        if (can_stop(next, seconds)) return next;
    }
    return braking;
}
