//! Growth laws, fitted by least squares to the logarithm of time.

use super::numbers::figure;

/// Shorter runs measure fixed costs, not growth.
pub const SHORTEST_FITTED: f64 = 1e-3;
pub const FEWEST_SIZES: usize = 4;
/// One law is preferred if it is about twenty times as likely as the other.
const DECISIVE_LOG_LIKELIHOOD_RATIO: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Law {
    /// time = a × size^b
    Power,
    /// time = a × b^size
    Exponential,
}

#[derive(Clone, Copy, Debug)]
pub struct Fit {
    law: Law,
    intercept: f64,
    slope: f64,
    residual: f64,
    pub r_squared: f64,
}

impl Law {
    fn abscissa(self, size: f64) -> f64 {
        if self == Self::Power { size.ln() } else { size }
    }

    fn fit(self, points: &[(f64, f64)]) -> Fit {
        let points: Vec<_> = points.iter().map(|&(size, seconds)| (self.abscissa(size), seconds.ln())).collect();
        let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
        let (mean_x, mean_y) = (sum(&|x, _| x) / points.len() as f64, sum(&|_, y| y) / points.len() as f64);
        let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2));
        let intercept = mean_y - slope * mean_x;
        let residual = sum(&|x, y| (y - intercept - slope * x).powi(2)).max(1e-18);
        Fit {
            law: self,
            intercept,
            slope,
            residual,
            r_squared: (1.0 - residual / sum(&|_, y| (y - mean_y).powi(2))).max(0.0),
        }
    }
}

impl Fit {
    pub fn seconds_at(&self, size: f64) -> f64 {
        (self.intercept + self.slope * self.law.abscissa(size)).exp()
    }

    pub fn formula(&self) -> String {
        match self.law {
            Law::Power => format!("n^{:.2}", self.slope),
            Law::Exponential if self.slope < 0.01 => {
                format!("2^(n/{})", figure(std::f64::consts::LN_2 / self.slope, 2))
            }
            Law::Exponential => format!("{:.2}^n", self.slope.exp()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Growth {
    pub power: Fit,
    pub exponential: Fit,
    /// `None` if the data do not tell the two apart.
    pub better: Option<Law>,
    pub sizes: (f64, f64),
}

impl Growth {
    /// Each point is a size and a time.
    pub fn of(points: &[(f64, f64)]) -> Option<Self> {
        let mut sizes: Vec<_> = points.iter().map(|point| point.0).collect();
        sizes.sort_by(f64::total_cmp);
        sizes.dedup();
        (sizes.len() >= FEWEST_SIZES).then(|| {
            let (power, exponential) = (Law::Power.fit(points), Law::Exponential.fit(points));
            // Both laws have two parameters, so with normal errors this is the log of their likelihood ratio.
            let evidence = points.len() as f64 / 2.0 * (exponential.residual / power.residual).ln();
            let leader = if evidence > 0.0 { Law::Power } else { Law::Exponential };
            let better = (evidence.abs() > DECISIVE_LOG_LIKELIHOOD_RATIO).then_some(leader);
            Self { power, exponential, better, sizes: (sizes[0], sizes[sizes.len() - 1]) }
        })
    }

    pub fn verdict(&self) -> &'static str {
        match self.better {
            Some(Law::Power) => "power law",
            Some(Law::Exponential) => "exponential",
            None => "cannot tell",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::random::Random;

    fn noisy(sizes: &[f64], noise: f64, time: impl Fn(f64) -> f64) -> Option<Growth> {
        let mut random = Random::new(0);
        Growth::of(
            &sizes
                .iter()
                .flat_map(|&size| [size; 3])
                .map(|size| (size, time(size) * random.real(-noise, noise).exp()))
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn recovers_each_law_and_does_not_guess_from_too_little() {
        let sizes = [4.0, 8.0, 12.0, 16.0, 20.0];
        let cubic = noisy(&sizes, 0.01, |n| 1e-3 * n.powi(3)).unwrap();
        assert_eq!((cubic.better, cubic.power.formula().as_str()), (Some(Law::Power), "n^3.00"));
        assert!((cubic.power.seconds_at(10.0) - 1.0).abs() < 0.01);
        let doubling = noisy(&sizes, 0.01, |n| 1e-3 * n.exp2()).unwrap();
        assert_eq!((doubling.better, doubling.exponential.formula().as_str()), (Some(Law::Exponential), "2.00^n"));
        assert_eq!(noisy(&[20.0, 21.0, 22.0, 23.0], 0.5, f64::exp2).unwrap().better, None);
        assert!(noisy(&sizes[..3], 0.0, f64::exp2).is_none());
    }
}
