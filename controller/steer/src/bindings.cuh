// The twin of bindings.rs, as twin.rs flattens it.
#pragma once

#include "geometry.cuh"

struct Scale {
    float factor, offset;

    float apply(float x) const { return offset + factor * x; }
};

struct Wedge {
    u32 first, count;

    float middle_rad() const {
        float halves = (2 * first + count) % (2 * SECTORS);
        return 0.5f * (halves - SECTORS) * Sector::WIDTH_RAD;
    }
};

// What feeds one input. The quantities are numbered as in an image.
struct Feed {
    enum Quantity : u32 {
        DIRECTION,
        RANGE,
        NEAREST,
        NEAREST_BEARING,
        GOAL_BEARING,
        GOAL_DISTANCE,
        CONSTANT,
        CLOSING,
        MISS,
        MOVER_TIME,
        DOUBT,
        OWN_SPEED
    };

    Quantity quantity;
    Wedge wedge;
    Scale scale;
};

struct OutputBinding {
    u32 output;
    Scale scale;
    bool is_cautious;
};

struct Controls {
    OutputBinding turn, speed, pull, go;
    Turning turning;
    bool speed_is_share, backs_off;
};
