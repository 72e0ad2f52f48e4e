// The twin of tracker.rs, for instantaneous sweeps. It lives in device memory, and thread `i` has track `i`.
#pragma once

#include "sweep.cuh"
#include "warp.cuh"

struct Track {
    Point place, velocity;
    u32 age_ms, moving_ms;

    static Track absent() { return {{ABSENT_M, ABSENT_M}}; }

    Track continued(Point predicted, Point seen, u32 step_ms) const {
        u32 age = min(MEMORY_MS, age_ms + step_ms);
        float scans = (float)age / (float)step_ms + 1.0f;
        float alpha = (4.0f * scans - 2.0f) / (scans * (scans + 1.0f));
        float beta = 12e3f / ((scans + 1.0f) * (scans + 2.0f) * (float)step_ms);
        Point error = seen - predicted;
        float error_m = error.norm(), share = error_m > MAX_ERROR_M ? MAX_ERROR_M / error_m : 1.0f;
        Point next = velocity + error * (beta * share);
        float speed = next.norm();
        return {predicted + error * alpha, speed > MAX_SPEED ? next * (MAX_SPEED / speed) : next, age};
    }

    Track companion(Point at) const { return {at, velocity, min(age_ms, MIN_AGE_MS)}; }

    bool is_moving() const {
        return moving_ms > 0 && age_ms >= MIN_AGE_MS && velocity.dot(velocity) > MIN_SPEED * MIN_SPEED;
    }
};

struct Keyframe {
    Frame body;
    float free_m[SECTORS];

    bool was_free(Point place, float margin_m) const {
        Point point = body.to_inner(place);
        float distance_m = point.norm(),
              aside = fminf(margin_m / (distance_m * Sector::WIDTH_RAD), MAX_ASIDE);
        float middle = (quick_bearing(point) + 3.0f * PI) * (1.0f / Sector::WIDTH_RAD);
        for (u32 sector = whole(middle - aside); sector <= whole(middle + aside); sector++) {
            if (!(distance_m + margin_m < free_m[sector % SECTORS])) return false;
        }
        return true;
    }
};

struct Tracker {
    Track tracks[SECTORS];
    Keyframe keyframes[2];
    u32 scanned_ms, since_keyframe_ms;

    void forget() {
        if (warp::lane() < SECTORS) {
            tracks[warp::lane()] = Track::absent();
            keyframes[0].free_m[warp::lane()] = keyframes[1].free_m[warp::lane()] = 0.0f;
        }
        if (warp::lane() < 2) keyframes[warp::lane()].body = {{}, {1.0f, 0.0f}};
    }

    void reset() {
        forget();
        if (warp::lane() == 0) scanned_ms = since_keyframe_ms = 0;
    }

    // Each thread that has a sector passes its own sighting.
    void update(Frame body, u32 time_ms, BeamEnd sighting, float noise_m) {
        auto square = [](Point offset) { return offset.dot(offset); };
        u32 own = warp::lane() % SECTORS, step_ms = time_ms - scanned_ms, since_ms = since_keyframe_ms;
        if (step_ms > MEMORY_MS) forget();
        warp::sync();
        step_ms = min(max(step_ms, 1u), MEMORY_MS);
        float step_s = 1e-3f * step_ms, gate_m = GATE_M + GATE_SPEED * step_s;
        Track old = tracks[own];
        Point predicted = old.place + old.velocity * step_s, sum = sighting.point;
        bool is_hit = sighting.is_hit() && square(sighting.point - body.origin) < TRACKED_M * TRACKED_M;
        u32 hits = warp::ballot(is_hit), known = warp::ballot(sighting.exists());
        u32 sides[] = {(own + 1) % SECTORS, (own + SECTORS - 1) % SECTORS};
        float count = 1.0f;
        for (u32 side : sides) {
            Point other = warp::from(sighting.point, side);
            if (hits >> side & 1 && square(other - sighting.point) < MERGE_M * MERGE_M) {
                sum = sum + other;
                count += 1.0f;
            }
        }
        Point seen = sum * (1.0f / count);
        u32 least = ~0u;
#pragma unroll 4
        for (u32 index = 0; index < SECTORS; index++)
            least = min(least, (__float_as_uint(square(warp::from(predicted, index) - seen)) & ~31u) | index);
        old = warp::from(old, least & 31);
        predicted = warp::from(predicted, least & 31);
        Track track = Track::absent();
        float apart = square(predicted - seen);
        if (is_hit) {
            track = apart < gate_m * gate_m             ? old.continued(predicted, seen, step_ms)
                    : apart < COMPANION_M * COMPANION_M ? old.companion(seen)
                                                        : Track{seen};
        }
        // This is set in one place. Where the branches above each gave it, CUDA 13.0 spilled it on only some
        // of them, and read it back on all.
        bool is_followed = is_hit && apart < fmaxf(gate_m * gate_m, COMPANION_M * COMPANION_M);
        bool has_moved = is_hit && keyframes[0].was_free(sighting.point, INSIDE_M + noise_m);
        track.moving_ms = has_moved ? HOLD_MS : is_followed * (old.moving_ms - min(old.moving_ms, step_ms));
        bool is_keyframe = since_ms + step_ms >= KEYFRAME_MS;
        warp::sync();
        if (warp::lane() >= SECTORS) return;
        tracks[own] = track;
        if (own == 0) {
            scanned_ms = time_ms;
            since_keyframe_ms = is_keyframe ? 0 : since_ms + step_ms;
        }
        if (!is_keyframe) return;
        bool is_in_view = known >> own & known >> sides[0] & known >> sides[1] & 1;
        keyframes[0].free_m[own] = keyframes[1].free_m[own];
        keyframes[1].free_m[own] =
            is_in_view ? fminf((sighting.point - body.origin).norm(), TRACKED_M) : 0.0f;
        if (own == 0) {
            keyframes[0].body = keyframes[1].body;
            keyframes[1].body = body;
        }
    }
};
