//! Web addresses that are given in variables.

use url::Url;

use crate::error::Error;

/// The web address that a variable holds, if it is set.
pub fn parse(name: &str, value: Option<&str>) -> Result<Option<Url>, Error> {
    let parse = |value| {
        let url = Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            Error::usage(format!("{name} is not an http(s) address"), "set it to the full URL, or unset it")
        })
    };
    value.map(parse).transpose()
}
