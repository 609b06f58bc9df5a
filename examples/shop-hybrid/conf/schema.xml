<schema name="shop" version="1.7">
  <uniqueKey>id</uniqueKey>
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="number" class="solr.FloatPointField"/>
  <fieldType name="text" class="solr.TextField">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="asciiFolding"/>
      <filter name="stop"/>
      <filter name="englishMinimalStem"/>
    </analyzer>
  </fieldType>
  <fieldType name="vector" class="solr.DenseVectorField" vectorDimension="64" similarityFunction="cosine"
             hnswMaxConnections="16" hnswBeamWidth="100"/>
  <field name="id" type="string" required="true"/>
  <field name="title" type="text"/>
  <field name="brand" type="text"/>
  <field name="category" type="text"/>
  <field name="model" type="text"/>
  <field name="description" type="text"/>
  <field name="price" type="number"/>
  <field name="popularity" type="number"/>
  <field name="vector" type="vector"/>
</schema>
