//! What each number of the search means.
//!
//! A term has up to four genes: for its place, its width, and its lower bound's width and height.
//! A conclusion has one, for how many terms up or down it moves. Mirror images share their genes.

use sidestep_fuzzy::{Conclusion, Rule, RuleBase, Variable};
use sidestep_steer::{Bindings, Effect};

use crate::mirror::Mirror;
use crate::reshape::{Change, Mould, Role};

/// How many terms one unit of a gene moves a conclusion by.
const TERMS_A_UNIT: f64 = 0.6;

/// A gene, and what to multiply it by. With 0, it has no effect.
#[derive(Clone, Copy, Default)]
struct Tap(usize, f64);

impl Tap {
    fn read(self, genes: &[f64]) -> f64 {
        self.1 * genes[self.0]
    }

    fn mirrored(self) -> Self {
        Self(self.0, -self.1)
    }
}

/// A variable that is tuned, and the genes of each of its terms in the order of [`Change`].
struct Part {
    mould: Mould,
    taps: Vec<[Tap; 4]>,
}

/// Turns genes into rule bases. All zeros give the one that it began with, rounded.
pub struct Genome {
    start: RuleBase,
    bindings: Bindings,
    inputs: Vec<Part>,
    /// Outputs that do not steer are left alone.
    outputs: Vec<Option<Part>>,
    /// For each rule, the gene of each conclusion.
    conclusions: Vec<Vec<Tap>>,
    len: usize,
}

fn fresh(len: &mut usize) -> Tap {
    *len += 1;
    Tap(*len - 1, 1.0)
}

impl Part {
    fn new(mould: Mould, is_type_1: bool, len: &mut usize) -> Self {
        let mut taps: Vec<[Tap; 4]> = Vec::new();
        for term in 0..mould.order.len() {
            let image = mould.images.as_ref().map(|images| images[term]);
            taps.push(match image.and_then(|image| taps.get(image)) {
                Some(&[shift, a, b, c]) => [shift.mirrored(), a, b, c],
                None => [image != Some(term), true, !is_type_1, !is_type_1]
                    .map(|is_free| if is_free { fresh(len) } else { Tap::default() }),
            });
        }
        Self { mould, taps }
    }

    fn express(&self, genes: &[f64]) -> Option<Variable> {
        let change = |taps: &[Tap; 4]| {
            let [shift, stretch, lower_stretch, lower_lift] = taps.map(|tap| tap.read(genes));
            Change { shift, stretch, lower_stretch, lower_lift }
        };
        self.mould.cast(&self.taps.iter().map(change).collect::<Vec<_>>())
    }

    /// The term that lies `by` terms above `term`, or the last that way.
    fn moved(&self, term: usize, by: f64) -> usize {
        let order = &self.mould.order;
        let rank = order.iter().position(|&other| other == term).expect("rules name real terms");
        order[rank.saturating_add_signed(by.round() as isize).min(order.len() - 1)]
    }
}

impl Genome {
    /// The genome of `start`, which `bindings` fit. If it `is_type_1`, lower bounds get no genes.
    pub fn new(start: &RuleBase, bindings: &Bindings, is_type_1: bool) -> Self {
        let (mirror, mut len) = (Mirror::of(start, bindings), 0);
        let mut part = |variable: &Variable, role: Role, images: Option<&Vec<usize>>| {
            Part::new(Mould::new(variable, role, images.cloned()), is_type_1, &mut len)
        };
        let inputs = start.inputs().iter().zip(0..).map(|(input, index)| {
            let mirror = mirror.as_ref().filter(|mirror| index == mirror.direction);
            part(input, Role::Input, mirror.map(|mirror| &mirror.directions))
        });
        let inputs = inputs.collect();
        let outputs = start.outputs().iter().zip(0..).map(|(output, index)| {
            let mirror = mirror.as_ref().filter(|mirror| index == mirror.deviation);
            let steers = bindings.outputs()[index].0 != Effect::Nothing;
            steers.then(|| part(output, Role::Output, mirror.map(|mirror| &mirror.deviations)))
        });
        let outputs: Vec<Option<Part>> = outputs.collect();

        let mut conclusions: Vec<Vec<Tap>> = Vec::new();
        for (index, rule) in start.rules().iter().enumerate() {
            let image = mirror.as_ref().map(|mirror| mirror.rules[index]);
            let tap = |&Conclusion { output, .. }: &Conclusion| {
                let turns = mirror.as_ref().is_some_and(|mirror| output == mirror.deviation);
                match image {
                    Some(image) if image < index => {
                        let mut theirs =
                            start.rules()[image].conclusions.iter().zip(&conclusions[image]);
                        let tap =
                            theirs.find(|(other, _)| other.output == output).map(|(_, tap)| *tap);
                        tap.map(|tap| if turns { tap.mirrored() } else { tap }).unwrap_or_default()
                    }
                    _ if outputs[output].is_none() || turns && image == Some(index) => {
                        Tap::default()
                    }
                    _ => fresh(&mut len),
                }
            };
            let taps = rule.conclusions.iter().map(tap).collect();
            conclusions.push(taps);
        }
        Self { start: start.clone(), bindings: bindings.clone(), inputs, outputs, conclusions, len }
    }

    /// How many genes there are.
    pub fn genes(&self) -> usize {
        self.len
    }

    /// The rule base that it began with.
    pub fn start(&self) -> &RuleBase {
        &self.start
    }

    /// What the variables mean.
    pub fn bindings(&self) -> &Bindings {
        &self.bindings
    }

    /// The rule base that `genes` stand for, unless it would be unsound.
    pub fn express(&self, genes: &[f64]) -> Option<RuleBase> {
        let inputs = self.inputs.iter().map(|input| input.express(genes)).collect::<Option<_>>()?;
        let output = |(part, old): (&Option<Part>, &Variable)| match part {
            Some(part) => part.express(genes),
            None => Some(old.clone()),
        };
        let outputs =
            self.outputs.iter().zip(self.start.outputs()).map(output).collect::<Option<_>>()?;
        let rule = |(rule, taps): (&Rule, &Vec<Tap>)| {
            let mut rule = rule.clone();
            for (conclusion, tap) in rule.conclusions.iter_mut().zip(taps) {
                if let Some(part) = &self.outputs[conclusion.output] {
                    conclusion.term = part.moved(conclusion.term, TERMS_A_UNIT * tap.read(genes));
                }
            }
            rule
        };
        let rules = self.start.rules().iter().zip(&self.conclusions).map(rule).collect();
        RuleBase::new(inputs, outputs, rules).ok()
    }
}
