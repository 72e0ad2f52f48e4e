// The twin of sectoring.rs. Thread `i` handles sighting `i`, and computes sector `i`.
#pragma once

#include "local_grid.cuh"

// An atomic argmin of the gaps in each sector, in shared memory.
//
// On a tie the lowest index wins, as the first does in Rust. So it takes two passes: `offer` finds the
// minimum gap, and then `claim` the lowest index with that gap.
struct Nearest {
    u32 gaps[SECTORS], numbers[SECTORS];

    struct alignas(8) Offer {
        u32 sector;
        Range gap;

        static Offer of(Point point, Range gap) { return {Sector::index_of(quick_bearing(point)), gap}; }
    };

    void clear() {
        warp::sync();
        if (warp::lane() < SECTORS) {
            gaps[warp::lane()] = Range::UNKNOWN;
            numbers[warp::lane()] = ~0u;
        }
        warp::sync();
    }

    void offer(Offer offer) { atomicMin(gaps + offer.sector, offer.gap.bits); }

    void claim(Offer offer, u32 number) {
        if (offer.gap.bits == gaps[offer.sector] && offer.gap.bits < Range::CLEAR)
            atomicMin(numbers + offer.sector, number);
    }

    Range gap() const { return {warp::lane() < SECTORS ? gaps[warp::lane()] : Range::UNKNOWN}; }
    u32 number() const { return numbers[warp::lane()]; }
};

// Sectoring's scratch in shared memory.
struct Workings {
    Sight sight;
    Nearest nearest;
};

struct Sectoring {
    // These are in the odometry frame.
    BeamEnd sightings[SECTORS];

    void clear() {
        if (warp::lane() < SECTORS) sightings[warp::lane()] = {{}, {Range::UNKNOWN}};
    }

    void absorb_scan(const Sweep& sweep, const Footprint& footprint, LocalGrid& grid, Workings& workings) {
        Nearest& nearest = workings.nearest;
        nearest.clear();
        grid.centre_on(sweep.body.origin);
        // Each thread keeps its own offers in a shift register, since registers cannot be indexed.
        constexpr u32 ROUNDS = MAX_BUNDLES / warp::LANES + 1;
        Nearest::Offer offers[ROUNDS];
        for (auto& offer : offers) offer = {0, {Range::UNKNOWN}};
        u32 last;
        grid.absorb(sweep, footprint, workings.sight, [&](u32 index, BeamEnd ending) {
            for (u32 age = ROUNDS - 1; age > 0; age--) offers[age] = offers[age - 1];
            last = index;
            nearest.offer(offers[0] = Nearest::Offer::of(ending.exists() ? ending.point : Point{1.0f, 1.0f},
                                                         ending.gap));
        });
        for (u32 age = 0; age < ROUNDS; age++) nearest.claim(offers[age], last - age * warp::LANES);
        warp::sync();
        if (warp::lane() >= SECTORS) return;
        BeamEnd ending = {Point::toward(Sector::middle_rad(warp::lane())) * sweep.beams.max_range_m,
                          nearest.gap()};
        if (ending.is_hit()) ending = sweep.bundle(nearest.number(), footprint).ending;
        sightings[warp::lane()] = {sweep.body.to_outer(ending.point), ending.gap};
    }

    void absorb_echo(u32 sonar, const Sweep& sweep, const Footprint& footprint, LocalGrid& grid,
                     Workings& workings) {
        BeamEnd own = {{}, {Range::UNKNOWN}};
        grid.centre_on(sweep.body.origin);
        grid.absorb(sweep, footprint, workings.sight, [&](u32, BeamEnd ending) { own = ending; });
        u32 ended = warp::ballot(own.exists());
        for (u32 skipped = 0; skipped < BEAMS_A_CONE / 2; skipped++) ended &= ended - 1;
        // With too few endings this is the last thread's, which has none.
        BeamEnd middle = warp::from(own, ended ? warp::pop(ended) : warp::LANES - 1);
        if (warp::lane() == sonar) sightings[sonar] = {sweep.body.to_outer(middle.point), middle.gap};
    }

    // This thread's sector. The hits in `grid` count too, if it is given.
    Sector sector(Frame body, const Footprint& footprint, const LocalGrid* grid, Nearest& nearest) const {
        auto point = [&](u32 number) {
            u32 cell = number - SECTORS;
            return body.to_inner(number < SECTORS
                                     ? sightings[number].point
                                     : grid->centre(cell % POINTS, cell / POINTS, 0.5f * grid->cell_m));
        };
        auto offer = [&](u32 number, bool is_hit) {
            Point at = point(number);
            return Nearest::Offer::of(at, is_hit ? Range::of(footprint.gap(at)) : Range{Range::CLEAR});
        };
        auto each_hit = [&](auto take) {
            for (u32 word = warp::lane(); grid && word < POINTS * POINTS / 32; word += warp::LANES) {
                for (u32 bits = ((const u32*)grid->hits)[word]; bits;) {
                    u32 number = SECTORS + 32 * word + warp::pop(bits);
                    take(offer(number, true), number);
                }
            }
            warp::sync();
        };
        nearest.clear();
        Nearest::Offer own = {0, {Range::UNKNOWN}};
        if (warp::lane() < SECTORS && sightings[warp::lane()].exists())
            own = offer(warp::lane(), sightings[warp::lane()].is_hit());
        nearest.offer(own);
        each_hit([&](Nearest::Offer hit, u32) { nearest.offer(hit); });
        nearest.claim(own, warp::lane());
        each_hit([&](Nearest::Offer hit, u32 number) { nearest.claim(hit, number); });
        Range gap = nearest.gap();
        return {gap, gap.bits < Range::CLEAR ? quick_bearing(point(nearest.number()))
                                             : Sector::middle_rad(warp::lane())};
    }
};
