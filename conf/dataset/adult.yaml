source: bundled
credit: Adult, by Becker and Kohavi (1996), UCI Machine Learning Repository, CC BY 4.0
files: {train: adult.data, test: adult.test}
sha256:
  adult.data: 5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
  adult.test: a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
download:
  url: https://archive.ics.uci.edu/static/public/2/adult.zip
  sha256: 7537312dd56c2b98035880805ce99e68183a30ee468aa5329d6df0fbb3cc21bb
header: false  # UCI's files have no header. A copy that has one is read by column name.
columns:
  age: number
  workclass: category
  fnlwgt: number
  education: category
  education-num: {type: number, aliases: [educational-num]}
  marital-status: category
  occupation: category
  relationship: category
  race: category
  sex: {type: category, aliases: [gender]}
  capital-gain: number
  capital-loss: number
  hours-per-week: number
  native-country: category
  income: {type: category, strip: ., aliases: [salary, class]}  # adult.test has ">50K."
