// The twin of `signals.rs`.
#pragma once

#include "net.cuh"

struct Face {
    Place a, b, c;
    u32 kept, alias;
};

struct Signals {
    const Place* points;
    const Face* faces;
    u64 key;
    u32 point_count, face_count;

    u64 random(u64 index) const {
        u64 bits = key + index * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }

    Place draw(u64 number) const {
        u64 bits = random(2 * number);
        if (face_count == 0) return points[(bits >> 32) * point_count >> 32];
        const Face& drawn = faces[(bits >> 32) * face_count >> 32];
        Face face = u32(bits) < drawn.kept ? drawn : faces[drawn.alias];
        bits = random(2 * number + 1);
        float u = float(u32(bits) & 0xffff) / 65536, v = float(u32(bits) >> 16) / 65536;
        if (u + v > 1) u = 1 - u, v = 1 - v;
        auto mix = [&](float a, float b, float c) { return a + u * (b - a) + v * (c - a); };
        return {mix(face.a.x, face.b.x, face.c.x), mix(face.a.y, face.b.y, face.c.y),
                mix(face.a.z, face.b.z, face.c.z)};
    }
};
