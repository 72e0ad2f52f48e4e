// The twin of gyro.rs.
#pragma once

struct GyroBias {
    float rate, samples;

    float correct(float read, bool is_at_rest) {
        if (!(is_at_rest && fabsf(read) < MAX_BIAS)) return read - rate;
        samples = fminf(BIAS_SAMPLES, samples + 1.0f);
        rate += (read - rate) / samples;
        return 0.0f;
    }
};
