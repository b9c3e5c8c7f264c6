"""The magazine in the stand-in, since Contentful has no server to run."""

from tests.cms.contentful.spaces import in_english, magazine_space
from tests.cms.contentful.stand_in import StandIn, field, link
from tests.cms.driver import Driver


class Contentful(Driver):
    kind = "contentful"

    def __enter__(self):
        self.space = magazine_space(self.magazine)
        self.stand_in = StandIn(self.space)
        self.start()
        return self

    def start(self):
        self.stand_in.start()

    def stop(self):
        self.stand_in.stop()

    def source(self, **more):
        return self.stand_in.settings(**more)

    def keys(self, kind):
        return [
            id
            for (_, id), item in self.space.latest.items()
            if item["sys"].get("contentType") == link("ContentType", kind)
        ]

    def create_article(self, slug, title):
        self.space.create(slug, "article", in_english(slug=slug, title=title), publish=False)
        return slug

    def retitle(self, article, title):
        self.space.edit(article, in_english(title=title))

    def publish(self, article):
        self.space.publish(article)

    def unpublish(self, article):
        self.space.unpublish(article)

    def delete_article(self, article):
        self.space.delete(article)

    def set_categories(self, article, categories):
        self.space.edit(article, in_english(categories=[link("Entry", each) for each in categories]))

    def create_category(self, slug, name):
        self.space.create(slug, "category", in_english(slug=slug, name=name))

    def rename_category(self, category, name):
        self.space.edit(category, in_english(name=name))
        self.space.publish(category)

    def delete_category(self, category):
        self.space.delete(category)

    def extend_model(self):
        self.space.add_locale("de", fallback="en-US")
        self.space.put_type("author", *self.space.content_types["author"]["fields"], field("city", "Symbol"))
        self.space.edit("author-0", in_english(city="Pune"))
        self.space.publish("author-0")
        self.space.put_type("event", field("name", "Symbol"))
        self.space.create("fair", "event", in_english(name="Fair"))
        return 'count(*[city == "Pune"]) == 2 && count(*[_type == "event" && name == "Fair"]) == 2'


DRIVER = Contentful
