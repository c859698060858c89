//! What to offer in place of a name that does not exist.

/// How many names a message lists.
const LISTED: usize = 30;

/// The candidate that `name` is most likely a misspelling of.
///
/// ```
/// assert_eq!(modulith_util::suggest::nearest("Timout", ["lease", "timeout"]), Some("timeout"));
/// ```
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let with_distance = |candidate: &'a str| {
        let tolerance = (name.len().max(candidate.len()) / 3).max(1);
        // Comparing the lengths first keeps a huge name cheap.
        (candidate.len().abs_diff(name.len()) <= tolerance)
            .then(|| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
            .filter(|&(distance, _)| distance <= tolerance)
    };
    candidates.into_iter().filter_map(with_distance).min().map(|(_, candidate)| candidate)
}

/// "did you mean …?", or else a list of the `plural` there are.
pub fn help<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, plural: &str) -> String {
    let candidates = Vec::from_iter(candidates);
    if let Some(nearest) = nearest(name, candidates.iter().copied()) {
        return format!("did you mean `{nearest}`?");
    }
    let listed = Vec::from_iter(candidates.iter().take(LISTED).map(|name| format!("`{name}`")));
    match candidates.len() {
        0 => format!("there are no {plural}"),
        1..=LISTED => format!("the {plural} are {}", listed.join(", ")),
        count => format!("the {plural} are {} and {} more", listed.join(", "), count - LISTED),
    }
}
