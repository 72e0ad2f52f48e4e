// The twin of `repair.rs`.
#pragma once

#include "state.cuh"

inline bool is_across_an_edge(const Unit* units, const Unit& a, const Unit& b) {
    if (a.state != State::DISK || b.state != State::DISK) return false;
    u32 count = 0, left = 0, right = 0;
    for (u32 end = 0; end < a.degree; ++end)
        if (b.is_joined_to(a.neighbours[end])) ++count, left = right, right = a.neighbours[end];
    return count == 2 && units[left].is_joined_to(right);
}

// If there is one, its ends go in `left` and `right`.
inline bool notch(const Unit* units, const Unit& unit, u32& left, u32& right) {
    if (unit.state != State::HALF_DISK || unit.degree < 4) return false;
    for (u32 end = 0; end < unit.degree; ++end)
        if (__popc(link_of(unit, units[unit.neighbours[end]])) == 1)
            left = right, right = unit.neighbours[end];
    auto spoke = [&](u32 neighbour) { return minus(units[neighbour].place, unit.place); };
    Place a = spoke(left), b = spoke(right);
    float lean = 0;
    for (u32 end = 0; end < unit.degree; ++end) {
        u32 other = unit.neighbours[end];
        if (other != left && other != right) lean += dot(spoke(other), a) + dot(spoke(other), b);
    }
    return lean < 0 && dot(a, b) > WIDEST_NOTCH * sqrtf(dot(a, a) * dot(b, b));
}
