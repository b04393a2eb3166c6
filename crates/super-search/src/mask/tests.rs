use proptest::prelude::*;

use super::{MASK, hide_recognised};
use crate::tests::seeded;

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
    "openssl enc -aes-256-cbc -k § -in a",
    "curl -s -u admin:§ host",
    "postgres://app:§@db/main",
    "/hook?access_token=§",
    "password = §",
    "PGPASSWORD=§ psql",
    "<password>§</password><user>bob</user>",
    "<add key=\"Password\" value=\"§\" />",
    "- name: DB_PASSWORD\r\n  value: §\r\n",
    "| password | § |",
    "| User | Password | Host |\n|---|---|---|\n| admin | `§` | staging |\n| bob | § | live |",
    "echo '§' | sudo -S true",
    "Password (staging): §",
    "the password I use for staging is §",
    "use § as the password",
    "client.setPassword(\"§\")",
    "使用当前的密码（§）登录",
    "密码改成了§",
    "CREATE ROLE app LOGIN PASSWORD '§';",
    "<property name=\"password\">§</property>",
    "let me in (password: §) please",
    "账号admin，密码 §",
    "用 § 作为密码",
    "-----BEGIN RSA PRIVATE KEY-----\n§-----END RSA PRIVATE KEY-----",
];

#[test]
fn a_value_goes_whole_and_its_name_stays() {
    let mut wrong = Vec::new();
    let like_code = ["p4Wz(Hn82cR", "m3Rt<Vb7qX", "Winter.Frost19!", "VerySecret", "plain_words_here", "r7,Kd$2;x"];
    for secret in like_code.into_iter().chain(["EXAMPLE0000EXAMPLE0000", "tulipgarden", "otter5k2", "p(4]w=<0rd!"]) {
        for place in PLACES {
            let masked = hide_recognised(&place.replace('§', secret));
            wrong.extend((masked != place.replace('§', MASK)).then(|| format!("{secret}: {masked}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Places where only a word that looks like a password is one, or that a value cannot have every mark in.
const FURTHER_PLACES: &[&str] = &[
    // Beside another value.
    "报表库密码（ClickHouse）：§",
    "密码已经从§换成§了",
    "The password is no longer §, it's now §.",
    "  ~ admin_password = \"§\" -> \"§\"",
    "密码不是§，而是§",
    "密码（§）：不对",
    "I tried the password § or § there",
    "密码是§,别外传\nSure thing,bye",
    // Below its name.
    "host,password,note\r\ndb,§,old\r\ncache,§,new\r\nweb,\"§\",\r\n\r\nthen run job2024, please",
    " login | password\n-------+---------\n ann | §\n bob | §\n(2 rows)",
    "db:\n  password: |-\n    §\n  host: db2024a",
    "api_tokens: x\npasswords:\n- §\n- '§'\nhosts:\n- db2024a",
    "variable \"admin_password\" {\n  sensitive = true\n  default = \"§\"\n}\nvariable \"zone\" {\n  default = \"west\"\n}",
    "- value: §\n  name: SMTP_PASSWORD\n- name: ZONE\n  value: west\n- name: API_TOKEN",
    "<name>fs.store.password</name>\r\n  <value>§</value>",
    "stringData:\n  username: shop\n  smtp: §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  zone: west",
    "- password: |\n    §\n  user: shopkeeper",
    "Password | Machine\n--- | ---\n§ | db2024a",
    "passwords:\n  ann: §\n  bob: §\nhost: db2024a",
    "passwords = [\"§\", \"§\"]",
    // In a command.
    "command:\n  - redis-cli\n  - -a\n  - §\n  - ping",
    "mysqldump \\\r\n  --host db \\\r\n  -p§ shop",
    "sshpass \\\n  -p § ssh db",
    "[\"redis-cli\", \"-h\", host, \"-a\", \"§\"]",
    "Command '['mariadb', '-p§']' failed",
    "spawn('kiln', [\n  '--password',\n  '§',\n])",
    "curl -fsSLu ci:§ host",
    "keytool -importkeystore -srcstorepass § -v",
    "sqlplus -s shop/§@live",
    "vault login -no-print=true; vault login §",
    "cache:6379[2]> auth default §",
    "CACHE_AUTH=§",
    "getConnection(\"jdbc:h2:mem\", user, \"§\")",
    "MySQLdb.connect('db', 'shop', '§')",
    // In a sentence.
    "Grafana takes admin / §.",
    "the creds are ann:§",
    "user ann, pass §",
    "§ is the admin password",
    "跳板机 root/§，端口 22",
    "先用§这个密码",
    "SMTP 授权码是 §",
];

#[test]
fn a_value_is_found_beside_another_below_its_name_and_in_any_form_of_a_command() {
    let mut wrong = Vec::new();
    for secret in ["juniper58", "Juniper@58", "Juniper58!"] {
        for place in FURTHER_PLACES {
            let masked = hide_recognised(&place.replace('§', secret));
            wrong.extend((masked != place.replace('§', MASK)).then(|| format!("{secret}: {masked}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn shapes_and_quoted_values() {
    let filler = "EXAMPLE0000EXAMPLE0000";
    for prefix in ["sk-", "ghp_", "AKIA", "xoxb-", "eyJ"] {
        assert_eq!(hide_recognised(&format!("钥匙{prefix}{filler} here")), "钥匙[masked] here");
    }
    for (text, expected) in [
        (r#"{"clientSecret": "two \" words", "a": 1}"#, r#"{"clientSecret": "[masked]", "a": 1}"#),
        ("use bearer EXAMPLE0000 there", "use bearer [masked] there"),
        ("the secret token is EXAMPLE0000", "the secret token is [masked]"),
        ("const apiKey = 'tulip';", "const apiKey = '[masked]';"),
        ("here: acme_9fQ2xL7mZp04TtKw81RbYc3", "here: [masked]"),
        ("CREATE USER app IDENTIFIED BY 'tulip';", "CREATE USER app IDENTIFIED BY '[masked]';"),
        ("Ocp-Apim-Subscription-Key: 3f9a1c0be47d4a55b2c8e1f09d7a6b34", "Ocp-Apim-Subscription-Key: [masked]"),
        ("session({ secret: 'keyboard cat' })", "session({ secret: '[masked]' })"),
        ("process.env.JWT_SECRET || 'tulip'", "process.env.JWT_SECRET || '[masked]'"),
        ("here are the creds: admin / otter5k2", "here are the creds: admin / [masked]"),
        ("if password == 'tulip':", "if password == '[masked]':"),
        ("My password's p4Wz(Hn82)x", "My password's [masked]"),
        ("var maps = 'x7kq2zp9vw4tjc8';", "var maps = '[masked]';"),
        ("smtps://me@example.com:tulip@mail:465", "smtps://me@example.com:[masked]@mail:465"),
        ("?k=x7%2BKq2Zp9vW4tJc8Lm3%2FZt1%3D&page=2", "?k=[masked]&page=2"),
        (r#"ssh db "sshpass -p \"tu~lip\" true""#, r#"ssh db "sshpass -p \"[masked]\" true""#),
        ("POSTGRES_PASSWORD=postgres", "POSTGRES_PASSWORD=[masked]"),
        ("Server=db;Password=tulipgarden;Encrypt=true", "Server=db;Password=[masked];Encrypt=true"),
        ("the admin password is:\n```\notter5k2\n```", "the admin password is:\n```\n[masked]\n```"),
        ("getenv('DB_PASSWORD', 'otter5k2')", "getenv('DB_PASSWORD', '[masked]')"),
        ("log in as admin/Jd82mmXw4t.", "log in as admin/[masked]."),
        ("https://kiln.example.de/d/a8Kq2Lm9Zt1Xw4Vb7Nc3HdQz8Wx/raw", "https://kiln.example.de/d/[masked]/raw"),
        ("password: >\n  wrong quince tree\nport: 1", "password: >\n  [masked]\nport: 1"),
        ("the card's PIN is 4071", "the card's PIN is [masked]"),
        ("creds: ann:qu1nc3s, or root/550912", "creds: ann:[masked], or root/[masked]"),
        ("2FA seed: ABCD EFGH 2345 WXYZ", "2FA seed: [masked]"),
        ("PASSWORD=$2b$10$EXAMPLE", "PASSWORD=[masked]"),
        ("QUJD\nREVG\n-----END PRIVATE KEY-----", "[masked]-----END PRIVATE KEY-----"),
    ] {
        assert_eq!(hide_recognised(text), expected);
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
        "{ key: item.id }, { key: 'user-list' }, { key: 'item1' }, <li key={`row-${i}`}>",
        "const CACHE_KEY = 'shops-cache'",
        "CACHE_KEY=shops-cache API_KEY=your_api_key_here OPENAI_API_KEY=sk-... PWD=/home/me/app",
        "const columns = useMemo<Column<ApiKey>[]>(",
        "https://a8Kq2Lm9Zt1Xw4Vb7Nc3Hd.example.xyz/rest/v1",
        "postgres://user:password@db",
        "docker login --password-stdin; the --password flag",
        "passwd = HTTPPasswordMgr(); user = passwd = account = ''; read.password('New password: ')",
        "if (token === LEFT_BRACKET) def sign(credentials) -> SigV4Auth:",
        "type Field = 'password' | 'email'",
        "/login?next=https%3A%2F%2Fexample.com%2Fauthentication%2Fcallback",
        "an IPv6Network",
        "--- PASS: TestSha256Reader (0.01s)\nPASS: TestOpenLedgerFile",
        "校验密码的函数是 checkLogin，密码列为 login_hash",
        "admin_password = random_password.admin.result\npassword = local.admin",
        "run(['mysql', '--password', db_password, '-h', 'db2024a'])",
        "login(user,password)\nretry(user,attempt2024)",
        "password:\n  type: string\n  minLength: 12",
        "cd /root/build2024 and pass user123 to it",
        "Fixed the password reset in commit a1b2c3d, see auth2.py. Passwords use argon2id.",
        "FATAL: password authentication failed for user \"app\" (using password: YES)",
        "| password | string | required |",
        "密码使用 bcrypt 加密，密码错误时返回 401",
        "target/deps/kiln-0123456789abcdef session-4099aa01-1c2d-4e5f-8a9b-0c1d2e3f4a5b",
    ];
    let changed: Vec<_> = texts.into_iter().map(hide_recognised).filter(|masked| masked.contains(MASK)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_random_key_goes_whole(digits in prop::collection::vec(0..64usize, 43), last_two in "\\+/|-_|aB") {
        let alphabet: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(last_two.chars()).collect();
        let key: String = digits.into_iter().map(|digit| alphabet[digit]).collect();
        prop_assert_eq!(hide_recognised(&format!("here: {key}, thanks")), "here: [masked], thanks");
    }

    #[test]
    fn any_text_can_be_masked(text in "(password|key|密码|是|[=:|'\"`<>/%\\\\ \n（é]|---|%E5|x7Kq|://|\", \"|\"-p|,|: \\|\n |->){0,30}") {
        let mut known = super::Known::default();
        super::known::fingerprints(&text).for_each(|secret| known.add(&secret));
        let places: Vec<_> = super::recognised(&text).into_iter().chain(known.places(&text)).collect();
        prop_assert!(places.iter().all(|place| text.get(place.clone()).is_some_and(|found| !found.is_empty())));
    }
}

#[test]
fn a_pin_and_a_passphrase_of_plain_words_are_hidden() {
    assert_eq!(hide_recognised("PIN 码 884213, but pin 1234"), format!("PIN 码 {MASK}, but pin 1234"));
    let said = "the passphrase for the deploy key is";
    assert_eq!(hide_recognised(&format!("{said} correct horse battery staple")), format!("{said} {MASK}"));
}
