//! What to offer in place of a name that does not exist.

/// "did you mean …?", if a candidate is near.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = String::from_iter(name.to_lowercase().chars().take(500));
    let likeness = |it: &str| strsim::normalized_damerau_levenshtein(&name, &it.to_lowercase());
    let (likeness, nearest) =
        candidates.map(|it| (likeness(it), it)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= 0.6).then(|| format!("did you mean `{nearest}`?"))
}

/// The nearest candidate, or else a list of what `all_of_them` are.
pub(crate) fn help<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    all_of_them: &str,
) -> String {
    let candidates = Vec::from_iter(candidates);
    nearest(name, candidates.iter().copied()).unwrap_or_else(|| match candidates[..] {
        [] => "there are none yet".into(),
        _ => format!("{all_of_them} are: {}", candidates.join(", ")),
    })
}
