//! Scores a move by making it in a histogram of differences. It defines the right answer.

use super::tabu::{Move, MoveScorer, TabuList};
use super::{Member, Tabu};
use crate::rulers::differences;

pub fn improve(tabu: &Tabu, member: &mut Member) {
    let (order, mut counts) = (tabu.shape().order, vec![0; tabu.limit as usize + 1]);
    for difference in member.marks.chunks(order).flat_map(differences) {
        counts[difference as usize] += 1;
    }
    tabu.run(Histogram { order, marks: member.marks.clone(), counts }, member);
}

struct Histogram {
    order: usize,
    marks: Vec<u32>,
    /// How often each difference occurs.
    counts: Vec<i32>,
}

impl Histogram {
    /// Adds `sign` to the count of each difference of `mark` at `place`. Returns the cost's change.
    fn count(&mut self, mark: usize, place: u32, sign: i32) -> i32 {
        let first = mark - mark % self.order;
        let mut change = 0;
        for other in (first..first + self.order).filter(|&other| other != mark) {
            let count = &mut self.counts[self.marks[other].abs_diff(place) as usize];
            change += pairs(*count + sign) - pairs(*count);
            *count += sign;
        }
        change
    }
}

fn pairs(count: i32) -> i32 {
    count * (count - 1) / 2
}

impl MoveScorer for Histogram {
    fn marks(&self) -> &[u32] {
        &self.marks
    }

    fn cost(&self) -> u32 {
        self.counts.iter().map(|&count| pairs(count) as u32).sum()
    }

    fn best_move(&mut self, tabu_list: &TabuList) -> Move {
        let mut best = Move::NONE;
        for mark in (0..self.marks.len()).filter(|&mark| tabu_list.last_moved != Some(mark)) {
            let (ruler, home) = (mark / self.order, self.marks[mark]);
            let mut barred = self.marks[ruler * self.order..][..self.order].to_vec();
            barred.extend(tabu_list.tabu_places(ruler));
            let leaving = self.count(mark, home, -1);
            if leaving < 0 {
                for place in (0..self.counts.len() as u32).filter(|place| !barred.contains(place)) {
                    best =
                        best.min(tabu_list.rate(mark, place, leaving + self.count(mark, place, 1)));
                    self.count(mark, place, -1);
                }
            }
            self.count(mark, home, 1);
        }
        best
    }

    fn shift(&mut self, mark: usize, place: u32) {
        self.count(mark, self.marks[mark], -1);
        self.count(mark, place, 1);
        self.marks[mark] = place;
    }
}
