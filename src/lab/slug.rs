//! Names for folders and files.

use crate::error::Error;
use crate::text;

const MAX_CHARS: usize = 48;
const FILLER: &str = "a an the of to in on for and or is are be do does did why how what which who when where can \
    could should would will we our i my it its so with that this at by from s";

/// A short ASCII name from a title in any script.
pub fn from_title(title: &str) -> String {
    let ascii = deunicode::deunicode(&text::clip(title, 300)).replace('\'', "");
    let all: Vec<String> = text::words(&ascii).collect();
    let telling: Vec<String> =
        all.iter().filter(|word| !FILLER.split(' ').any(|f| f == *word)).cloned().collect();
    let mut slug = String::new();
    for word in if telling.is_empty() { all } else { telling }.iter().take(6) {
        if !slug.is_empty() && slug.len() + word.len() >= MAX_CHARS {
            break;
        }
        slug =
            if slug.is_empty() { word.chars().take(MAX_CHARS).collect() } else { format!("{slug}-{word}") };
    }
    if slug.is_empty() { "untitled".to_owned() } else { slug }
}

/// Refuses a name that is not safe as one folder, in a trailer and on a command line.
pub fn check(slug: &str) -> Result<(), Error> {
    let fits = slug.starts_with(char::is_alphanumeric)
        && slug.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
        && slug.chars().count() <= 64;
    if fits {
        return Ok(());
    }
    Err(Error::usage(
        format!("`{}` cannot be a slug: it names one folder under problems/", text::clip(slug, 80)),
        format!("use up to 64 letters, digits and hyphens, such as `--slug {}`", from_title(slug)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_valid_slug() {
        assert_eq!(from_title("Why is lead paint still sold?"), "lead-paint-still-sold");
        assert_eq!(from_title("Свинец в краске"), "svinets-v-kraske");
        for title in ["", "../..", "?", "why", &"x".repeat(500), "鉛塗料"] {
            assert!(check(&from_title(title)).is_ok(), "{title}");
        }
    }

    #[test]
    fn a_slug_cannot_leave_its_folder() {
        for slug in ["../x", "a/b", ".git", "", "-x", "a b", "a\nb", r"a\b"] {
            assert!(check(slug).is_err(), "{slug}");
        }
    }
}
