// The made-up history that the tests search. Running this file writes it.

import { type Conversation, writeLog } from './logs.ts'

export const MARKUP = '<img src=x onerror="document.title=\'ran\'"> <b>pangolin</b> &amp; **stars**'
export const PASTE = `${'a line of a pasted log 🙂\n'.repeat(1500)}the marmot is here\n${'and more of it\n'.repeat(500)}end`
export const TTL_CODE = 'jitter = random(0, base / 10)\nttl = base + jitter'
export const TTL_ANSWER = `Every key was written with the **same TTL**, so the whole cache expires at once.

1. Add up to 10% of jitter to each \`ttl\`.
2. Let one request rebuild an entry while the others get the stale one.

\`\`\`python
${TTL_CODE}
\`\`\`

| Setting | Before | After |
|---|--:|--:|
| Lifetime | 600 s | 600 to 660 s |`
const LINKS = [
  '## The **narwhal** report',
  MARKUP.replace('pangolin', 'tusk'),
  '[safe](https://example.invalid/narwhal) [script](javascript:alert(1)) [file](file:///etc/hosts)',
  '![chart](/chart.png) ![remote](https://example.invalid/chart.png) 2 \\* 3 `narwhal_id`',
].join('\r\n\r\n')
const SECTION =
  '### Part\n\n- a **bold** point about `code`\n- a [link](https://example.invalid)\n\n```\nlet x = 1\n```\n\n'
export const HUGE_ANSWER = `${SECTION.repeat(5000)}The leviathan is here.\n\n${SECTION.repeat(5000)}The leviathan ends.`
export const SCRIPT = Array.from(
  { length: 600 },
  (_, n) => `print("line ${n} of a script that is too long to come whole")`,
).join('\n')
export const RECIPE = 'Do it in **two** steps:\n\n- Sift the `flour`.\n- Fold it in.\n\n```sh\nbake --hot\n```'
const DIALECT = `**注意：**这里有一只 okapi，见 https://example.invalid/a_b 和 www.example.invalid。

- [x] fed
- [ ] washed

| 名称 | 状态 | 说明 |
|---|---|---|
| 数据库迁移 | 已经完成 | ${'这一列的说明非常长，会把其他列挤窄。'.repeat(6)} |`
const FILLER = 'Some words to push the code off the screen.\n\n'.repeat(60)

const times = <T>(count: number, make: (n: number) => T): T[] => Array.from({ length: count }, (_, n) => make(n + 1))

const CONVERSATIONS: Conversation[] = [
  {
    id: 'stampede',
    project: 'storefront',
    title: 'Cache stampede on the product page',
    daysAgo: 0,
    turns: [
      ['The product page slows down every ten minutes. Where do I start?', 'Does the database load peak with it?'],
      ['Yes, right when the Redis cache hit rate drops to zero.', TTL_ANSWER],
      ['That did it. The peaks are gone.', 'Good. Keep an alert on the hit rate, in case they come back.'],
    ],
  },
  {
    id: 'docker',
    project: 'infra',
    title: 'Faster Docker builds in CI',
    daysAgo: 3,
    turns: [
      [
        'Why does each build download all the dependencies again?',
        'Copy the lockfile and install before you copy the source, so that the layer cache survives an edit.',
      ],
    ],
  },
  {
    id: 'penetration',
    project: 'storefront',
    title: '缓存穿透与布隆过滤器',
    daysAgo: 12,
    turns: [
      [
        '查询不存在的商品时，请求绕过 cache 直接打到数据库，怎么办？',
        '可以把空结果也缓存一分钟，或者在缓存前面加一层布隆过滤器。',
      ],
      ['还有别的要注意吗？', `${'这一段只是很长的铺垫，用来把关键词推到后面。'.repeat(20)}最后记得给证书续期。`],
    ],
  },
  {
    id: 'fonts',
    project: 'docs-site',
    title: 'Fonts flash on first load',
    daysAgo: 45,
    turns: [
      [
        'Headings jump when the web font arrives.',
        'Preload the font and serve it with a long Cache-Control lifetime, under a name that holds its hash.',
      ],
    ],
  },
  {
    id: 'invoices',
    project: 'infra',
    title: '发票',
    daysAgo: 50,
    turns: [['发票模板放在哪里？', '在 billing 目录里。']],
  },
  { id: 'receipts', project: 'infra', title: 'Receipts', daysAgo: 51, turns: [['Who keeps the abacus?', 'Accounts.']] },
  { id: 'links', project: 'docs-site', title: 'Links', daysAgo: 52, turns: [['Report, please.', LINKS]] },
  { id: 'huge', project: 'infra', title: 'A huge answer', daysAgo: 53, turns: [['Go on and on.', HUGE_ANSWER]] },
  { id: 'markup', project: 'docs-site', title: '<i>pangolin</i>', daysAgo: 60, turns: [[MARKUP, 'Noted.']] },
  { id: 'paste', project: 'infra', title: 'A long paste', daysAgo: 61, turns: [[PASTE, 'I see one groundhog.']] },
  { id: 'homeless', project: null, daysAgo: 62, turns: [['Where does the wombat live?', 'Nowhere.']] },
  {
    id: 'long',
    project: 'infra',
    title: 'Six hundred messages',
    daysAgo: 63,
    turns: times(300, n => [`Question ${n}`, n === 6 ? 'The clock runs on a quartz crystal.' : `Answer ${n}`]),
  },
  {
    id: 'renumbered',
    project: 'infra',
    title: 'A log that the host refuses',
    daysAgo: 64,
    turns: times(3, n => [`Is kiln ${n} hot?`, `Oven ${n} is cold.`]),
    repeatsSeq: true,
  },
  {
    id: 'chatty',
    project: 'clients/api',
    title: 'Many mentions',
    daysAgo: 66,
    turns: times(8, n => [`Is heron ${n} awake?`, 'Yes.']),
  },
  {
    id: 'flock',
    project: 'orchard',
    title: 'A whole flock',
    daysAgo: 68,
    turns: times(45, n => [`Is starling ${n} back?`, 'Yes.']),
  },
  {
    id: 'stray',
    project: 'orchard',
    title: 'A stray',
    daysAgo: 69,
    turns: [['One starling, far from the rest.', 'Oh.']],
  },
  {
    id: 'dialect',
    project: 'docs-site',
    title: 'Zookeeping',
    daysAgo: 71,
    turns: [
      ['Anything to note?', DIALECT],
      ['And the soufflé?', RECIPE],
      [
        'Thanks, that rose well.',
        `${FILLER}\`\`\`python\nwhere = ${'1 + '.repeat(60)}os.path.join(a, b)\n\`\`\`\n\n${FILLER}`,
      ],
      ['Print the lemur script.', `\`\`\`python\n${SCRIPT}\n\`\`\``],
    ],
  },
  { id: 'quiet', project: 'servers/api', title: 'One mention', daysAgo: 67, turns: [['A heron flew by.', 'Nice.']] },
  ...times<Conversation>(100, n => ({
    id: `walnut-${n}`,
    project: 'orchard',
    title: `Tree ${n}`,
    daysAgo: 400 + n,
    turns: [[`When is walnut ${n} ripe?`, 'In autumn.']],
  })),
]

if (import.meta.main) CONVERSATIONS.forEach(writeLog)
