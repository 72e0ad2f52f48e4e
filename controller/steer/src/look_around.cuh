// The twin of look_around.rs.
#pragma once

#include "body.cuh"

// The ground that has stalled a robot, if any has.
struct Stall {
    u32 exists;
    Point place;
};

struct LookAround {
    bool is_looking = false, is_returning = false;
    Point place = {}, ahead = {};
    float rate = 0.0f;
    u32 since_ms = 0;

    bool begin(const View& view, Frame body, Point hidden, u32 time_ms) {
        Point offset = hidden - view.mount;
        bool is_hidden = offset.dot(view.facing) < view.min_cos * offset.norm();
        if (is_looking || !(hidden.x > 0.0f && fabsf(hidden.y) < view.lane_m && is_hidden)) return false;
        *this = {
            true,   false, body.to_outer(hidden), body.origin + body.heading, copysignf(view.rate, hidden.y),
            time_ms};
        return true;
    }

    // Whether the look goes on at this tick, at `rate`.
    bool goes_on(const View& view, Frame body, u32 time_ms) {
        if (!is_looking || time_ms - since_ms > view.timeout_ms) return is_looking = false;
        if (body.to_inner(place).y * rate <= 0.0f)
            *this = {!is_returning, true, ahead, ahead, -rate, since_ms};
        return is_looking;
    }
};
