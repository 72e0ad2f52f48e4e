// Places, units and edges, as in `space.rs` and `net.rs`.
#pragma once

using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;

struct Place {
    float x, y, z;
};

inline Place minus(Place a, Place b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

inline float dot(Place a, Place b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

inline float distance_squared(Place a, Place b) { return dot(minus(a, b), minus(a, b)); }

inline Place towards(Place from, Place to, float share) {
    return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y),
            from.z + share * (to.z - from.z)};
}

struct Unit {
    Place place;
    float firing, threshold, idle;
    State state;
    u8 degree, ages[MAX_NEIGHBOURS];
    u32 neighbours[MAX_NEIGHBOURS];

    bool is_joined_to(u32 other) const {
        bool found = false;
        for (u32 end = 0; end < MAX_NEIGHBOURS; ++end) found |= (end < degree) & (neighbours[end] == other);
        return found;
    }

    bool has_room() const { return degree < MAX_NEIGHBOURS; }

    void attach(u32 other, u8 age = 0) {
        neighbours[degree] = other;
        ages[degree++] = age;
    }

    void detach(u32 other) {
        u32 ends = degree;
        degree = 0;
        for (u32 end = 0; end < ends; ++end)
            if (neighbours[end] != other) attach(neighbours[end], ages[end]);
    }
};
