//! How far a sector's range may be out, by its sensor's noise and lost beams, and by its age.
//!
//! No robot file states a lidar's noise, and it changes with the light and the surfaces. So it is measured:
//! noise makes the shortest beam of a sector *dip* below both of its neighbours, which on a smooth surface it
//! hardly does. The mean dip is also about how much too short that beam is.

use sidestep_types::SECTORS;

/// Only hits within this range are measured. Further off, beams are too far apart on a thin post.
pub(crate) const MEASURED_M: f32 = 2.0;
/// A deeper dip is a ghost, or something thin.
pub(crate) const MAX_DIP_M: f32 = 0.4;
/// The weight of each scan in the moving averages.
pub(crate) const SCAN_WEIGHT: f32 = 0.2;
/// The doubt of a range that was not measured by a lidar's last scan, or if every hit had a lost beam beside it.
pub(crate) const UNMEASURED_M: f32 = 0.04;
/// As a range ages, its doubt grows at this speed in m/s, and at that of the obstacle.
pub(crate) const AGEING_SPEED: f32 = 0.1;

/// The shortest beam of a sector.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// Its length, and those of the beams on each side.
    pub lengths_m: [f32; 3],
    /// Whether every beam of its bundle came back.
    pub is_certain: bool,
}

impl Sample {
    pub const NONE: Self = Self { lengths_m: [f32::INFINITY; 3], is_certain: true };
}

/// What one lidar's recent scans say of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quality {
    /// The mean dip.
    pub noise_m: f32,
    /// The share of hits that had a lost beam beside them.
    lost: f32,
    /// A bit for each sighting that the last scan missed, and that is only remembered.
    remembered: u32,
}

impl Quality {
    pub const PERFECT: Self = Self { noise_m: 0.0, lost: 0.0, remembered: 0 };

    /// Takes a scan's `samples`, but for those of the `remembered` sectors.
    pub fn update(&mut self, samples: &[Sample; SECTORS], remembered: u32) {
        // Whole numbers add up the same in any order.
        let (mut count, mut dips_mm, mut lost) = (0, 0, 0);
        for (sector, &Sample { lengths_m: [own, before, after], is_certain }) in
            samples.iter().enumerate()
        {
            let dip_m = if before < after { before } else { after } - own;
            if own < MEASURED_M && dip_m < MAX_DIP_M && remembered >> sector & 1 == 0 {
                (count, dips_mm, lost) =
                    (count + 1, dips_mm + (1e3 * dip_m) as u32, lost + u32::from(!is_certain));
            }
        }
        self.remembered = remembered;
        if count > 0 {
            self.noise_m += SCAN_WEIGHT * (1e-3 * dips_mm as f32 / count as f32 - self.noise_m);
            self.lost += SCAN_WEIGHT * (lost as f32 / count as f32 - self.lost);
        }
    }

    /// The doubt of this sighting while it is fresh.
    #[inline]
    pub fn doubt_m(&self, sighting: usize) -> f32 {
        self.noise_m
            + UNMEASURED_M * if self.remembered >> sighting & 1 == 1 { 1.0 } else { self.lost }
    }
}
