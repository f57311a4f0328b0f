"""The words from which synthetic posts are made. They describe nothing real."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    """Pools of phrases, each written as one string with `|` between them."""

    space: str
    utc_offset: int  # hours
    syllables: str  # rare words are made of these
    common: str
    topics: dict[str, str]
    sensational: str
    sober: str
    doubts: str
    remarks: str
    marks: str


CHINESE = Language(
    space="",
    utc_offset=8,
    syllables="|".join(
        "安北波博昌晨川春达德东丰峰福港光海和河恒宏华辉嘉江金锦景凯康兰乐丽林龙茂美民明南宁平"
        "奇青清泉荣瑞森山盛石顺泰天通万伟文西祥欣新星阳洋义永宇源云泽正中州竹"
    ),
    common=(
        "的|了|在|是|我|有|和|都|也|很|就|今天|我们|大家|已经|这个|一个|没有|现在|还是|可以|因为|"
        "所以|昨天|时候|朋友|附近|发现|开始|觉得|看到|知道|事情|地方|最近|一直|，|，|。"
    ),
    topics={
        "health": "医院|疫苗|医生|感冒|药店|病人|体检|口罩|血压|睡眠",
        "food": "牛奶|大米|超市|水果|鸡蛋|餐厅|蔬菜|饮料|食堂|面包",
        "weather": "台风|暴雨|地震|水库|停电|高温|道路|桥梁|洪水|大雪",
        "society": "学校|孩子|地铁|小区|银行|工资|房租|考试|快递|公园",
    },
    sensational="紧急扩散|震惊|内部消息|速转|千万别碰|马上就删|告诉家人|据说|太可怕了|惊天内幕",
    sober="记者获悉|官方通报|发布会|数据显示|今日开幕|欢迎参加|据统计|正式启用|现场图片|详情见公告",
    doubts="真的假的？|假的吧|求证|已经辟谣了|不是真的|有来源吗？|别传谣|几年前就见过这条|[疑问]|我不信",
    remarks="转发微博|[哈哈]|[赞]|支持|好消息|[泪][泪]|收藏了|说得好|[吃惊]|辛苦了|期待|学习了",
    marks="！|。|！！|？|[话筒]| http://example.com/a1| @小站编辑 |#今日话题#",
)

ENGLISH = Language(
    space=" ",
    utc_offset=0,
    syllables="|".join(first + second for first in "bdfgklmnprstvz" for second in "aeiou"),
    common=(
        "the|a|of|to|and|in|is|that|for|it|on|with|we|they|this|was|at|from|have|about|today|"
        "people|near|after|just|been|more|some|now|still|our|their|last|week|here|said|,|,|."
    ),
    topics={
        "health": "hospital|vaccine|doctor|flu|pharmacy|patients|clinic|masks|nurses|sleep",
        "food": "milk|rice|supermarket|fruit|eggs|restaurant|vegetables|soda|canteen|bread",
        "weather": "storm|rain|earthquake|dam|blackout|heat|roads|bridge|flood|snow",
        "society": "school|children|subway|council|bank|wages|rent|exams|parcels|park",
    },
    sensational=(
        "share before it's deleted|shocking|insider says|they won't tell you|urgent|spread this|"
        "warn your family|leaked|cover-up|apparently"
    ),
    sober=(
        "officials confirm|according to the report|press conference|figures show|opens today|"
        "all welcome|survey finds|now in service|photos from the scene|full statement"
    ),
    doubts=(
        "is this real?|source?|fake|this was debunked|not true|any proof?|stop spreading this|"
        "saw this years ago|🤔|I don't believe it"
    ),
    remarks="lol|👍|great news|thanks for sharing|😢|well said|wow|nice|good to know|❤️|finally",
    marks="!|.|!!|?|🚨|https://example.com/a1|@newsdesk|#today",
)
