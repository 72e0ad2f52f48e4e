// The twin of lanes.rs, for one lane.
#pragma once

#include "geometry.cuh"

namespace lane {

inline float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }

inline int bin(float x, u32 bins) { return __float2int_rz(clamp(x, 0.0f, bins - 1)); }

inline float within(float x, float limit) { return clamp(x, -limit, limit); }

inline Point unrotated(Point point, Point heading) { return {heading.dot(point), heading.cross(point)}; }

inline float bearing(Point point) {
    float x = fabsf(point.x), y = fabsf(point.y);
    float slope = fminf(x, y) / (fmaxf(x, y) + TINY), square = slope * slope;
    float octant = ((square * 0.0793f - 0.2887f) * square + 0.9954f) * slope;
    float quadrant = y > x ? 0.5f * PI - octant : octant;
    float half = point.x < 0.0f ? PI - quadrant : quadrant;
    return point.y < 0.0f ? -half : half;
}

inline Frame arc(Twist twist, float seconds) {
    float half = within(twist.w * seconds * 0.5f, MAX_HALF_TURN_RAD), square = half * half;
    float shrink = ((square * (-1.0f / 5040.0f) + 1.0f / 120.0f) * square - 1.0f / 6.0f) * square + 1.0f;
    float cos = ((square * (-1.0f / 720.0f) + 1.0f / 24.0f) * square - 0.5f) * square + 1.0f;
    Point chord = {cos, half * shrink};
    return {chord * (twist.v * seconds * shrink), chord.rotated(chord)};
}

}  // namespace lane
