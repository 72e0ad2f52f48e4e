// The twin of look_around.rs.
#pragma once

#include "body.cuh"

// The ground that has stalled a robot, if any has.
struct Stall {
    u32 exists;
    Point place;
};

struct LookAround {
    bool is_looking = false;
    Point place = {};
    float rate = 0.0f;
    u32 since_ms = 0;

    bool begin(const View& view, Frame body, Point hidden, u32 time_ms) {
        Point offset = hidden - view.mount;
        bool is_hidden = offset.dot(view.facing) < view.min_cos * offset.norm();
        if (is_looking || !(hidden.x > 0.0f && fabsf(hidden.y) < view.lane_m && is_hidden)) return false;
        *this = {true, body.to_outer(hidden), copysignf(view.rate, hidden.y), time_ms};
        return true;
    }

    // Whether the look goes on at this tick, at `rate`.
    bool goes_on(const View& view, Frame body, u32 time_ms) {
        if (body.to_inner(place).y * rate <= 0.0f || time_ms - since_ms > view.timeout_ms) is_looking = false;
        return is_looking;
    }
};
