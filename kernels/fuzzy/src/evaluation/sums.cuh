// The twin of sums.rs.
#pragma once

#include "fuzzy_math.cuh"

namespace fuzzy {

struct Sums {
    float mass, moment;
    static Sums at(float position, float grade) { return {grade, grade * position}; }
    Sums operator+(Sums o) const { return {mass + o.mass, moment + o.moment}; }
    float centroid() const { return moment / mass; }
    Sums scaled(float factor) const { return {mass * factor, moment * factor}; }
    Sums shifted(float offset) const { return {mass, moment + mass * offset}; }
    Sums mirrored(float last) const { return {mass, mass * last - moment}; }
    // Whether the centroid lies before `position`.
    bool is_before(float position) const { return moment < mass * position; }
};

struct Ends {
    bool found;
    float left, right;
};

struct LastRun {
    u32 index;
    float start;
    Sums before, after;
};

inline Sums gain_of(const Program& p, Scratch scratch, u32 run) {
    return {scratch[p.gain_slots + 2 * run], scratch[p.gain_slots + 2 * run + 1]};
}

inline void set_gain(const Program& p, Scratch scratch, u32 run, Sums gain) {
    scratch[p.gain_slots + 2 * run] = gain.mass;
    scratch[p.gain_slots + 2 * run + 1] = gain.moment;
}

inline float blend(const Output& output, Sums lower, Sums upper, float origin, float step) {
    if (output.method == Method::NIE_TAN) return (lower + upper).centroid() * step + origin;
    Scale scale = output.scale();
    return ((lower.mass > 0.0f ? lower : upper).centroid() * step + origin) * scale.p +
           (upper.centroid() * step + origin) * scale.q;
}

}  // namespace fuzzy
