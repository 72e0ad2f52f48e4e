// The twin of doubt.rs. It lives in device memory, and thread `i` has the sample of sector `i`.
#pragma once

#include "geometry.cuh"
#include "warp.cuh"

struct Sample {
    float own_m, before_m, after_m;
    bool is_certain;

    static Sample none() { return {infinity(), infinity(), infinity(), true}; }
};

struct Quality {
    float noise_m, lost;
    u32 remembered;

    // Every thread gets the same result.
    Quality updated(Sample sample, bool is_remembered) const {
        float dip_m = (sample.before_m < sample.after_m ? sample.before_m : sample.after_m) - sample.own_m;
        bool counts = sample.own_m < MEASURED_M && dip_m < MAX_DIP_M && !is_remembered;
        float count = __popc(warp::ballot(counts)),
              losses = __popc(warp::ballot(counts && !sample.is_certain));
        float dips_mm = warp::sum(counts ? whole(1e3f * dip_m) : 0u);
        Quality next = {noise_m, lost, warp::ballot(is_remembered)};
        if (count > 0.0f) {
            next.noise_m += SCAN_WEIGHT * (1e-3f * dips_mm / count - noise_m);
            next.lost += SCAN_WEIGHT * (losses / count - lost);
        }
        return next;
    }

    float doubt_m(u32 sighting) const {
        return noise_m + UNMEASURED_M * (remembered >> sighting & 1 ? 1.0f : lost);
    }
};
