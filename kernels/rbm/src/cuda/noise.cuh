// The twin of noise.rs. The host makes each draw's key.
#pragma once

struct Noise {
    unsigned key[2];

    static unsigned scramble(unsigned x) {
        x = (x ^ x >> 16) * 0x7feb352d;
        x = (x ^ x >> 15) * 0x846ca68b;
        return x ^ x >> 16;
    }

    float uniform(unsigned unit) const {
        return (scramble(scramble(unit ^ key[0]) + key[1]) >> 8) * 0x1p-24f;
    }

    float normal(unsigned unit) const {
        return sqrtf(-2 * logf(1 - uniform(2 * unit))) * cospif(2 * uniform(2 * unit + 1));
    }

    float sample(bool is_binary, unsigned unit, float mean) const {
        return is_binary ? uniform(unit) < mean : mean + normal(unit);
    }
};
