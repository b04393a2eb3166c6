// The page's own words. A plugin's state comes from its engine, and its settings' labels from its `locale/` files.

import type { Language } from './self.ts'

const en = {
  language: 'en',
  status: 'Status',
  working: 'Working',
  off: 'Off',
  faulty: 'Needs attention',
  unknown: 'Asking the plugin…',
  noEngine: 'Its program does not run',
  noEngineFix: 'Install the plugin again, from a bundle that was built for this computer.',
  settings: 'Settings',
  inForce: 'All settings in force',
  inTheFile: 'The rest are set in the profile’s cordis.patch.yml.',
  recent: 'Lately',
  nothingYet: 'Nothing since it started.',
  save: 'Save',
  saving: 'Saving…',
  saved: 'Saved',
  discard: 'Discard',
  range: ' It has to be {range}.',
  oneALine: ' Write one on each line.',
  unanswered: 'The plugin did not answer, so this may not be saved. Check that the app is running, and save again.',
  dismiss: 'Dismiss',
  'notes.one': '1 note to the model, from {plugins}',
  'notes.other': '{count} notes to the model, from {plugins}',
  leftOpen: 'Left open ({count}): {places}',
}

type Key = keyof typeof en
export type Translate = (key: Key, values?: Record<string, string>) => string

const zh: Record<Key, string> = {
  language: 'zh',
  status: '状态',
  working: '工作中',
  off: '未开启',
  faulty: '需要处理',
  unknown: '正在询问插件…',
  noEngine: '插件的程序没有运行',
  noEngineFix: '请用适用于这台电脑的安装包重新安装插件。',
  settings: '设置',
  inForce: '当前生效的全部设置',
  inTheFile: '其余设置请在配置文件 cordis.patch.yml 中修改。',
  recent: '最近的活动',
  nothingYet: '启动以来还没有活动。',
  save: '保存',
  saving: '正在保存…',
  saved: '已保存',
  discard: '放弃修改',
  range: '取值应{range}。',
  oneALine: '每行写一项。',
  unanswered: '插件没有响应，修改可能尚未保存。请确认应用仍在运行，然后再保存一次。',
  dismiss: '知道了',
  'notes.one': '{plugins} 给了模型 1 条提示',
  'notes.other': '{plugins} 给了模型 {count} 条提示',
  leftOpen: '仍未解决（{count} 处）：{places}',
}

export const dictionaries: Record<Language, Record<Key, string>> = { en, zh }

export function languageOf(t: Translate): Language {
  return t('language') === 'zh' ? 'zh' : 'en'
}
