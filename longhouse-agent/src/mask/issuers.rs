//! Tokens that their issuers gave a recognisable form, so that they need no name beside them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{pattern, secrets_of};

/// Forms that nothing else has. Lengths are lower bounds, so that a token which was cut is still found.
const DISTINCT: &[&str] = &[
    // Model providers.
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{16,}",
    r"sk-[A-Za-z0-9_]{20,}[\w-]*",
    r"ABSK[A-Za-z0-9+/]{40,}=*",
    r"bedrock-api-key-[A-Za-z0-9+/]{20,}=*",
    // Code hosts and registries.
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|rtr|dt|cbt|ptt|ft|ffct|imt|agent|oas|soat|wt)-[\w-]{20,}(?:\.[a-z0-9]{2,9}\b)*",
    r"GR1348941[\w-]{20,}",
    r"pypi-Ag[\w-]{30,}",
    r"dckr_(?:pat|oat)_[\w-]{20,}",
    r"(?:ATATT|ATCTT)3[\w=-]{30,}",
    // Clouds.
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:ya29|hv[sbr])\.[\w-]{20,}",
    r"1//0[\w-]{40,}",
    r"[\w~.]{3}[0-9]Q~[\w~.-]{30,}",
    r"HRKU-[\w-]{30,}",
    r"sha256~[\w-]{40,}",
    r"v1\.0-[a-f0-9]{24}-[a-f0-9]{40,}",
    r"dapi[a-f0-9]{32,}(?:-[0-9])?",
    r"fm(?:1[ar]|2)_[A-Za-z0-9+/]{40,}=*",
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}",
    r"dp\.(?:pt|st|sa|ct|scim|audit)\.[\w.-]{40,}",
    r"t1\.[\w-]+=*\.[\w-]{86}=*",
    r"sb_secret_[\w-]{20,}",
    r"tskey-[\w-]{20,}",
    // Payments.
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}",
    r"FLW(?:SEC|PUB)K(?:_TEST)?-[A-Za-z0-9]{12,}(?:-X)?",
    r"access-(?:sandbox|development|production)-[0-9a-f-]{36}",
    r"sq0(?:atp|csp)-[\w-]{22,}",
    // Messaging and mail.
    r"(?:xoxe\.)?(?:xox[a-z]|xapp)-[0-9][A-Za-z0-9-]{10,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"SK[0-9a-fA-F]{32}\b",
    r"(?:pub)?key-[0-9a-f]{32}\b",
    r"[0-9a-f]{32}-us[0-9]{1,2}\b",
    r"[MNO][A-Za-z0-9]{23,25}\.[\w-]{6}\.[\w-]{27,}",
    // Monitoring and other services.
    r"sntry[sua]_[\w+/=]{30,}",
    r"glc_[A-Za-z0-9+/]{32,}=*",
    r"dt0[cs][0-9]{2}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{30,}",
    r"NR(?:AK|JS|II|IQ|AA)-[\w-]{19,}",
    r"PMAK-[A-Za-z0-9-]{30,}",
    r"API-[A-Z0-9]{26,}\b",
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{40,}",
    r"[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}",
    r"(?:sc|ext|scauth|authress)_[A-Za-z0-9]{5,}\.[A-Za-z0-9]{4,6}\.acc[_-][\w-]{10,}\.[\w+/=-]{30,}",
    r"[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk",
    r"sm_[aps]at_[A-Za-z0-9]{16,}",
    // Keys, and JSON in base64, once or twice.
    r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    r"(?:[ps]k\.)?eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)+",
    r"[ps]k\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"(?:ops_eyJ|eyJrIjoi|ZXlK|LS0tLS1CRUdJTi)[\w+/-]{40,}=*",
];

/// Starts that names in code can have too. Each counts only before 20 or more characters that look random.
const PREFIXES: &str = "\
    4b1d AKCp AQVN ATBB CLOJARS_ EAAA EAAB EAAC EAAG EAAM EZAK EZTK LTAI YCA YCM YCN YCO YCP api_org_ bkua_ cmVmd csk- \
    dnkey- doo_v1_ dop_v1_ dor_v1_ duffel_live_ duffel_test_ figd_ fio-u- fo1_ glsa_ gsk_ hf_ ico- lin_api_ \
    lin_oauth_ lsv2_pt_ lsv2_sk_ nfp_ npm_ ntn_ nvapi- p8e- pcsk_ phx_ pnb_ pnu_ pplx- pscale_oauth_ pscale_pw_ \
    pscale_tkn_ pul- r8_ rdme_ re_ rnd_ rubygems_ s-s4t2af- s-s4t2ud- sbp_ secret_ sgp_ shippo_live_ shippo_test_ \
    shpat_ shpca_ shppa_ shpss_ sk_ sl. sqa_ sqp_ squ_ tfp_ tk-us- tvly- whsec_ xai- xkeysib- xsmtpsib-";

/// Forms that a path or a name can have too, and that count only where they look random.
const AMBIGUOUS: &[&str] = &[r"s\.[A-Za-z0-9]{24}\b", r"[0-9]{15,16}[|%][\w-]{27,}", r"xox[ar]-[A-Za-z0-9]{8,}"];

/// A token that is part of an address.
const IN_ADDRESSES: &[&str] = &[
    r"hooks\.slack\.com/(?:services|workflows|triggers)/(?<secret>[\w+/-]{20,})",
    r"discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/(?<secret>[\w/-]{20,})",
    r"\.office\.com/webhook(?:b2)?/(?<secret>[\w@/-]{30,})",
    // Links that open a conversation, or control one that is running.
    r"claude\.ai/(?:code|chat|share)/(?<secret>(?:session_|cse_)\w{8,}|[0-9a-f-]{36})",
    r"chatgpt\.com/(?:c|s|share|codex/(?:cloud/)?tasks)/(?<secret>[\w-]{20,})",
    r"(?:opencode|opncd)\.ai/(?:s|share)/(?<secret>\w{8,})",
    r"(?<secret>[0-9]{5,16}:A[\w-]{34,})",
];

/// What can stand before a token: also an escaped line end, or an escape in a URL.
const BOUNDARY: &str = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})";
/// For short prefixes, which also occur by chance within names and base64.
const STRICT_BOUNDARY: &str = r"(?:^|[^\w+/-]|\\[nrt]|%[0-9A-F]{2})";

static CERTAIN: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let distinct = format!("{BOUNDARY}(?<secret>{})", DISTINCT.join("|"));
    IN_ADDRESSES.iter().copied().chain([distinct.as_str()]).map(pattern).collect()
});

static IF_RANDOM: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes: Vec<_> = PREFIXES.split_whitespace().map(regex::escape).collect();
    let (prefixes, others) = (prefixes.join("|"), AMBIGUOUS.join("|"));
    pattern(&format!(r"{STRICT_BOUNDARY}(?<secret>(?:{prefixes})[\w=-]{{20,}}(?:\.[\w=-]+)*|{others})"))
});

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    secrets.extend(CERTAIN.iter().flat_map(|pattern| secrets_of(pattern, text)));
    // Hexadecimal digits alone are a hash that happens to start like a token.
    let is_token = |token: &str| super::values::looks_random(token) && !token.bytes().all(|b| b.is_ascii_hexdigit());
    secrets.extend(secrets_of(&IF_RANDOM, text).filter(|found| is_token(&text[found.clone()])));
}
