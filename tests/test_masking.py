import base64
import json
import random
import re
import string

import pytest

from warpsweep import masking
from warpsweep.masking import StreamMasker, find_secrets, is_secret_name, mask, mask_output, mask_value

SECRET = "FAKEvalue123456"
MASK = r"\*\*\*[0-9a-f]{4}"


@pytest.fixture(autouse=True)
def empty_registry():
    masking.forget()
    yield
    masking.forget()


def test_secret_names():
    names = """HF_TOKEN env.WANDB_API_KEY --api-key apiKey accessToken PGPASSWORD DB_PASS MYSQL_PWD GITHUB_PAT token
        AWS_SECRET_ACCESS_KEY client_secret OPENAI_KEY MY_KEY API_KEY_2 HF_TOKEN_READ X-Api-Key db.password
        CI_BUILD_TOKEN ID_TOKEN TOKEN_S3 SLURM_JWT"""
    assert [name for name in names.split() if not is_secret_name(name)] == []


def test_ordinary_names():
    names = """MAX_TOKENS sort_key SORT_KEY TOKENIZERS_PARALLELISM PWD OLDPWD SSH_AUTH_SOCK HF_TOKEN_FILE key pass monkey
        eos_token time_to_first_token token_mixer forward_pass --use-auth-token --password-stdin key_size author
        AWS_ACCESS_KEY_ID tokens secretary XAUTHORITY"""
    assert [name for name in names.split() if is_secret_name(name)] == []


IN_ONE_LINE = [
    "export HF_TOKEN=@; run",
    "A=1 API_KEY='@' run",
    'run --api-key "@" --n 1',
    "run --token @",
    "run --password=@&& echo",
    '["run", "--api-key", "@"]',
    '{"apiKey": "@", "n": 1}',
    r'curl -d "{\"api_key\": \"@\"}"',
    "params: {env.WANDB_API_KEY: @, n: 1}",
    "params: {env.WANDB_API_KEY: @}",
    "env.HF_TOKEN=@,n=1",
    "grid: {api_key: [@]}",
    "curl -H 'Authorization: Bearer @' x",
    "Authorization: Basic @",
    '{"Authorization": "Bearer @"}',
    "curl -s -u me:@ x",
    "git clone https://me:@@example.org/x",
    "redis://:@@db:6379",
    "https://example.org/?a=1&access_token=@&b=2",
    "echo ${HF_TOKEN:-@}",
    "os.environ['HF_TOKEN'] = '@'",
    "wandb login @",
    "git clone https://@@example.org/x",
    "curl 'https://example.org/blob?sv=1&sig=@&se=2'",
    "curl -H 'Cookie: session=@' x",
    "mysql -u me -p@ db",
    "redis-cli -a @ ping",
    "setenv HF_TOKEN @",
    "aws configure set aws_secret_access_key @",
    "machine example.org login me password @",
    "<db><password>@</password></db>",
    '<s:apiKey type="text"><![CDATA[@]]></s:apiKey>',
    '<add key="ApiKey" value="@"/>',
    "<name>fs.s3a.secret.key</name><value>@</value>",
    '{"name": "HF_TOKEN", "value": "@"}',
    "[('api_key', '@')]",
    "'password' => '@'",
    "+ run '--api-key' '@'",
    r'{"argv": "[\"--api-key\", \"@\"]"}',
    "api_key  @",
    "token\t@\tfrom the file",
    "[rank 0] api_key      @    env",
    "| api_key | @ |",
    "\u2502 api_key \u2502 @ \u2502",
    "  api_key ............ @",
    "api_key @",
    "api_key,@",
    f"api_key{' ' * 50}: @",
    f"  --api-key{' ' * 50}@",
    "\x1b[1;33mapi_key\x1b[0m=\x1b[32m'@'\x1b[0m",
    "\x1b[1mapi_key\x1b[0m    \x1b[32m@\x1b[0m",
]
IN_YAML = [
    "setup:\n  - echo @ | docker login -u me --password-stdin\n",
    "a:\n  password: @  # ours\n  n: 1\n",
    "grid:\n  env.API_KEY:\n    - '@'\n  n:\n    - something\n",
    "api_key:\n- @\nother:\n- something\n",
    "api_key: [\n  @,\n]\n",
    "private_key: |\n  @\nn: something\n",
]


@pytest.mark.parametrize("template", IN_ONE_LINE + IN_YAML)
def test_a_secret_is_found_and_masked(template):
    text = template.replace("@", SECRET, 1)
    assert find_secrets(text) == {SECRET}
    assert mask(text) == text.replace(SECRET, mask_value("password", SECRET))
    assert mask(mask(text)) == mask(text)
    if template in IN_ONE_LINE:
        assert mask_output(text.encode()) == mask(text).encode()


@pytest.mark.parametrize("token", ["hf_" + "aB" * 17, "hf_FAKEsetup222", "ghp_" + "x1" * 18, "sk-proj-" + "Ab1" * 9])
def test_a_vendors_prefix(token):
    assert find_secrets(f"run \x1b[1m{token}\x1b[0m now") == {token}


ORDINARY = [
    "MAX_TOKENS=128 sort_key=timestamp key=randomread",
    "first token: 12.345678ms, per token: 0.12345678, 1234.5678 tokens/s",
    "token: 123.456789ms/token",
    "Next token: something",
    "HF_TOKEN=$MINE API_KEY=$(cat f) --password {password} SECRET=${X} TOKEN=`cat f`",
    'API_KEY="$(cat f)" USE_TOKEN=1 HF_TOKEN=false DB_PASSWORD= run',
    "HF_TOKEN_FILE=/home/me/.token SSH_KEY=~/.ssh/id_rsa",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "hf_hub_download hf_Bert_large hf_DistilBert task-specific-fine-tuning-v2 sk-learn-compatible-model",
    "http://localhost:8000/a@b https://me:$PASS@example.org ssh://git@example.org:22/x",
    r"token=(\S+) api_key: ([0-9.]+)",
    "c.yaml:3: env.HF_TOKEN: a value is missing; --api-key is required",
    "usage: run [--api-key API_KEY] --token --verbose",
    "Basic benchmarks of the bearer capacity",
    "secrets:\n  count: 3\n",
    "hf_Llama3Instruct8B hf_GPT2LMHeadModel hf_Wav2Vec2Base960h hf_BERTLargeUncased hf_Mixtral8x7BInstruct",
    "hf_Qwen2ForSequenceClassificationLarge sk-learn-RandomForestClassifier",
    "token   p99_latency   throughput\ndecode_token  Llama-3-8B\njwt     1234.567+-0.3\napi_key  123456.789\n",
    "password  strength  attempts\nthe password mismatch2\npassword incorrect\napi_key,created_at\n",
    "usage: run <password> <output-file> | <token>12.5</token> ('api_key', 'username')",
    "expected -----BEGIN PRIVATE KEY-----\ncommit 3f786850e387550fdab836ed7e6dc881de23001b\nThroughput\n",
    f"-----BEGIN CERTIFICATE-----\n{'Zm9v' * 16}\n-----END CERTIFICATE-----\n",
    "https://someone2@example.org/x?key=matmul_4096_bf16_v2 please set HF_TOKEN before you start; mysql -p db",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert find_secrets(text) == set()
    assert mask(text) == text
    assert mask_output(text.encode()) == text.encode()


def test_remembered_values_are_masked_anywhere():
    masking.remember_values({"env.API_KEY": 'a/b"c d+efg', "URL": f"pg://me:{SECRET}@db", "PWD": "/home/somebody"})
    masking.remember_text("export HF_TOKEN=FAKEother456")
    text = f'x{SECRET}x FAKEother456 a/b"c d+efg a%2Fb%22c%20d%2Befg /home/somebody'
    assert re.fullmatch(f"x{MASK}x {MASK} {MASK} {MASK} /home/somebody", mask(text))
    assert len(set(re.findall(MASK, mask(text)))) == 4
    assert mask_output(b"\xff\0" + text.encode()) == b"\xff\0" + mask(text).encode()


def test_short_and_numeric_secrets_are_masked_only_by_their_name_and_never_in_logs():
    masking.remember_values({"DB_PASSWORD": "a b", "API_KEY": 123456789})
    text = "DB_PASSWORD=a b API_KEY=123456789 a b 123456789"
    assert re.fullmatch(f"DB_PASSWORD={MASK} API_KEY={MASK} a b 123456789", mask(text))
    assert mask_output(text.encode()) == text.encode()


def test_values_of_axes():
    for name, value in [("key", "randomread"), ("token", "character"), ("token", 128), ("env.HF_TOKEN", False)]:
        assert mask_value(name, value) == value
    for name, value in [("token", SECRET), ("password", 1234), ("env.API_KEY", "abc"), ("x", "ghp_" + "x1" * 18)]:
        assert re.fullmatch(MASK, mask_value(name, value))
        assert mask_value(name, mask_value(name, value)) == mask_value(name, value)


def streamed(data, rng, largest):
    masker, pieces, position = StreamMasker(), [], 0
    while position < len(data):
        size = rng.randint(1, largest)
        pieces.append(masker.feed(data[position : position + size]))
        position += size
    return b"".join(pieces) + masker.flush()


KEY_LINES = [base64.b64encode(random.Random(n).randbytes(size)).decode() for n, size in enumerate([48, 48, 48, 13])]
KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])
KEYS = {
    "plain": KEY,
    "CRLF": KEY.replace("\n", "\r\n"),
    "JSON": json.dumps({"pem": KEY}),
    "one line": KEY.replace("\n", " "),
    "prefixed": KEY.replace("\n", "\n[rank0] INFO "),
    "encrypted": KEY.replace("-\n", "-\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n"),
    "without its end": KEY.rpartition("\n")[0],
}


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_private_key_is_masked_line_by_line(key):
    text = expected = f"before 1.5\n{key}\nThroughput\nrate=2.5\n"
    for line in KEY_LINES:
        expected = expected.replace(line, mask_value("password", line))
    assert mask(text) == mask_output(text.encode()).decode() == expected
    for largest in (1, 30, 300):
        assert streamed(text.encode(), random.Random(1), largest).decode() == expected
    assert StreamMasker().feed(f"{text}ready".encode()).decode() == f"{expected}ready"


def test_a_private_key_whose_start_was_cut_off_is_masked():
    assert find_secrets(KEY.split("\n", 2)[2]) == set(KEY_LINES[1:])


def test_a_plain_word_is_masked_where_it_is_all_that_follows_a_sure_name():
    for text in ("password    correcthorse", "<password>correct horse</password>"):
        assert re.fullmatch(rf"\W?password\W+{MASK}(</password>)?", mask_output(text.encode()).decode())


def test_random_tokens_are_never_taken_for_names():
    rng = random.Random(1)
    for prefix, length in [("hf_", 34), ("hf_", 37), ("sk-", 48), ("sk-proj-", 48)] * 500:
        token = prefix + "".join(rng.choices(string.ascii_letters, k=length))
        assert find_secrets(token) == {token}


def test_a_stream_is_masked_as_the_whole_is():
    masking.remember_values({"A_TOKEN": "remembered-\u00e9-1"})
    rng = random.Random(1)
    parts = [template.replace("@", SECRET, 1) for template in IN_ONE_LINE + IN_YAML + IN_A_COLUMN] + ORDINARY
    parts += ["remembered-\u00e9-1", "remember", "ghp_" + "x1" * 18, "." * 500, "\udcff"] * 3
    for _ in range(300):
        text = "".join(rng.choice(parts) + rng.choice([" ", "\n", "\r", ""]) for _ in range(4))
        data = text.encode(errors="surrogateescape")
        assert streamed(data, rng, rng.choice([2, 30, 300])) == mask_output(data), text


def test_a_very_long_line_is_masked_and_not_held():
    data = f"API_KEY={SECRET} and some more words ".encode() * 6000
    assert streamed(data, random.Random(1), 20_000) == mask_output(data)
    assert len(StreamMasker().feed(data)) > len(data) // 2


def test_a_ready_line_needs_no_newline():
    line = b"listening on http://127.0.0.1:8000"
    assert StreamMasker().feed(line) == line
    masker = StreamMasker()
    given = masker.feed(f"API_KEY={SECRET} ready".encode())
    assert re.fullmatch(f"API_KEY={MASK} ready", (given + masker.flush()).decode())


def test_secrets_can_be_handed_to_another_process():
    masking.remember_values({"DB_PASSWORD": "correct horse/battery"})
    known = masking.remembered()
    masking.forget()
    assert mask("got correct horse/battery") == "got correct horse/battery"
    masking.remember([*known, "short", "123456789"])
    assert "horse" not in mask("got correct horse/battery and correct%20horse%2Fbattery")
    assert mask("short 123456789") == "short 123456789"


IN_A_COLUMN = [
    "user,password,n\nann,@,1\nbob,@,2\n",
    'user;"API Key"\r\n"ann, jr";"@"\r\nbob;@\r\n',
    "user\ttoken\nann\t@\n",
    "NAME      NOTE   ACCESS TOKEN\n-------   ----   ----\nann lee   new    @\nbob              @\n",
    "| api_key | user |\n|---|---|\n| @ | ann |\n",
    "\u2503 \x1b[1muser\x1b[0m \u2503 \x1b[1mHF_TOKEN\x1b[0m \u2503\n\u2521\u2501\u2529\n\u2502 ann \u2502 @ \u2502\n",
    "[rank 0] user  password\n[rank 0] ann   @\n",
    "starting\nuser password\nann @",
]


@pytest.mark.parametrize("template", IN_A_COLUMN)
def test_a_name_that_heads_a_column(template):
    secret = "Zq7FAKEcolumn81x"
    text = template.replace("@", secret)
    masked = template.replace("@", mask_value("password", secret))
    assert (mask(text), mask(masked)) == (masked, masked)
    for largest in (2, 5, 30, 300):
        assert streamed(text.encode(), random.Random(largest), largest) == masked.encode()


@pytest.mark.parametrize(
    "text",
    [
        "id,token,time\n1,understanding,0.12345678\n2,tokenization,123456789\n",
        "model  jwt\nsmall  1234.567ms\nlarge  12345678\n",
        "user,password\nann,required\n\nbob,Llama3Instruct8B\n",
        "api_key        none\nlearning_rate2  high\n",
        "checking your password\nloading model Llama-3-8B\n",
    ],
)
def test_other_columns_are_left_alone(text):
    assert mask(text) == text


def test_a_ready_line_below_a_heading_needs_no_newline():
    text = b"using token\nlistening on port 8000"
    assert StreamMasker().feed(text) == text
