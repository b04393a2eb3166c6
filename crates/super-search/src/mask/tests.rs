use super::{MASK, credentials};

const PLACES: &[&str] = &[
    "staging uses Authorization: Bearer §",
    "curl -H 'authorization: Basic §' host",
    "export DEEPSEEK_API_KEY=§ and run",
    "the password is § ok",
    "the password for the admin user is §.",
    "I changed the password to §",
    "数据库密码是§，别外传",
    "数据库密码是：§",
    "密码为: §",
    "my password is: §",
    "the secret password: §",
    "**Password:** §",
    "password := §",
    "  password: §\n  user: app",
    "'password' => §",
    "DB_PASS=§ SECRET_KEY_BASE=§",
    "sh -c 'SMTP_PASS=§' x",
    "mysql --password § -h db",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh db",
    "curl -s -u admin:§ host",
    "postgres://app:§@db/main",
    "/hook?access_token=§",
    "-----BEGIN RSA PRIVATE KEY-----\n§-----END RSA PRIVATE KEY-----",
];

#[test]
fn a_value_goes_whole_and_its_name_stays() {
    let mut wrong = Vec::new();
    for secret in ["EXAMPLE0000EXAMPLE0000", "r7,Kd$2;x", "tulipgarden", "p(4]w=<0|rd!"] {
        for place in PLACES {
            let masked = credentials(&place.replace('§', secret)).into_owned();
            wrong.extend((masked != place.replace('§', MASK)).then(|| format!("{secret}: {masked}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn shapes_and_quoted_values() {
    let filler = "EXAMPLE0000EXAMPLE0000";
    for prefix in ["sk-", "ghp_", "AKIA", "xoxb-", "eyJ"] {
        assert_eq!(credentials(&format!("钥匙{prefix}{filler} here")), "钥匙[masked] here");
    }
    for (text, expected) in [
        (r#"{"clientSecret": "two \" words", "a": 1}"#, r#"{"clientSecret": [masked], "a": 1}"#),
        ("use bearer EXAMPLE0000 there", "use bearer [masked] there"),
        ("the secret token is EXAMPLE0000", "the secret token is [masked]"),
        ("const apiKey = 'tulip';", "const apiKey = [masked];"),
        ("here: acme_9fQ2xL7mZp04TtKw81RbYc3", "here: [masked]"),
        ("CREATE USER app IDENTIFIED BY 'tulip';", "CREATE USER app IDENTIFIED BY [masked];"),
        ("PASSWORD=$2b$10$EXAMPLE", "PASSWORD=[masked]"),
        ("QUJD\nREVG\n-----END PRIVATE KEY-----", "[masked]-----END PRIVATE KEY-----"),
    ] {
        assert_eq!(credentials(text), expected);
    }
}

#[test]
fn talk_and_code_are_left_alone() {
    let texts = [
        "The token is expired. Tests pass: true. Rotate the kiln key; max_tokens: 4096; a bearer token; TOKEN=$TOKEN;",
        "task-0123456789abcdefgh; commit 0123456789abcdef0123456789abcdef01234567; http://localhost:80/a@b",
        "The password is wrong, and the password is stored in the vault. Send the password to support.",
        "const secret = await vault.read(name)",
        "token: str | None",
        "let token = lexer.next_token()?;",
        "self.password = hash_password(password)",
        "connect(password=password, api_key=os.environ[\"KEY\"])",
        "pub token: CancellationToken,",
        "password: Option<String>,",
        "token = next_token",
        "self.password = password",
        "apiKey: \"API Key\", key: Enter2, decodeUint8ArrayFromBase64Url(x)",
        "password: ${DB_PASSWORD}",
        "headers.Authorization = `Bearer ${token}`",
        "if (token === undefined) return",
    ];
    let changed: Vec<_> = texts.into_iter().map(credentials).filter(|masked| masked.contains(MASK)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}
